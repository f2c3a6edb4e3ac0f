"""A small decoder that is trained from scratch on frozen features, as in the paper."""
