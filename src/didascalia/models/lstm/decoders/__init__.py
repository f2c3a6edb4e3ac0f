"""Networks that turn image features into words."""
