"""A study's findings as data, and their rendering as prose, tables, LaTeX and plots."""
