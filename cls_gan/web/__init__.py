"""The photo app: `cls-gan demo`."""
