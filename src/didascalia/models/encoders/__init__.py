"""Photographs to vectors, by a frozen encoder."""
