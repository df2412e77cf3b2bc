"""Checks that an inference method samples the posterior of its program."""
