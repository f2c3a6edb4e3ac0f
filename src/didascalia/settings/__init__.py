"""Typed settings, the lock that resolves them, plug-ins, and this machine's own settings."""
