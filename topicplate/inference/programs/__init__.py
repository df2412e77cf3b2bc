"""Inference for any NumPyro program that keeps the contract of `models.contract`."""
