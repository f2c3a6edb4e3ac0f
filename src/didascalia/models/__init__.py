"""Each kind of model in a folder of its own, behind one interface, and the finished captioner."""
