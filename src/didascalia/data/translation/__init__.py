"""Captions in other languages: translated, taken as they exist, and reviewed."""
