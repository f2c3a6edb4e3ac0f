"""A study: its settings and plan, the running of its jobs, and its results folder."""
