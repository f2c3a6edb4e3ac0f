"""Networks that turn image features into words. A new one is one file, and a line in `model`."""
