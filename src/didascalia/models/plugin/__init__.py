"""A whole model of the user's own."""
