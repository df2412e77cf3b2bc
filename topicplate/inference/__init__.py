"""Inference methods. They take a model and a corpus, and return arrays."""
