"""Word vectors learnt from unpaired text, or ready-made, for a model to start from."""
