"""Encoders, decoders, their training and search, and the finished captioner."""
