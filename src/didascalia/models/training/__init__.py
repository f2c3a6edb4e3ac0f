"""Fit a decoder to pairs of features and captions."""
