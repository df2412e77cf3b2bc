"""Expectation-maximisation: the method, and the two steps of each kind of model."""
