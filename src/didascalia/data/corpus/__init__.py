"""Captioned images from a source, split and cut into shards."""
