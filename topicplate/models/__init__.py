"""Generative models, as NumPyro programs."""
