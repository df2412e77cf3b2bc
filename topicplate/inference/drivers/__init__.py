"""The two loops, `sample` and `optimise`, and all that they do for every method."""
