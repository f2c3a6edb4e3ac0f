"""Captioned images from a source, split and cut into shards."""

BORROWED = "borrowed://"  # begins a borrowed image's name, as no path in a folder can
ADDED = "added://"  # likewise
