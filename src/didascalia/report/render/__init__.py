"""Findings as people read them. Nothing here has a key, and each figure is rounded once, here."""
