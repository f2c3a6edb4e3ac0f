"""Downloads, the model hub, and model servers."""
