"""What the rules need to know of a study, worked out from its settings and its lock."""
