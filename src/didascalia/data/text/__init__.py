"""Sentences to tokens and back, in any script, and the vocabulary that numbers them."""
