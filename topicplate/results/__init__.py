"""Fitting, and what comes of it."""
