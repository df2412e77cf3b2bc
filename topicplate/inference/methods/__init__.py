"""The inference methods: settings, and the steps that a driver repeats."""
