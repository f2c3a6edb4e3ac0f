"""Fetch files into the cache, or find them where the user already has them."""
