"""Captioning a collection, and people's work on captions: tables, sidecars, pages and sheets."""
