"""Captioned photographs and text: sources, readers, shards, translation and word vectors."""
