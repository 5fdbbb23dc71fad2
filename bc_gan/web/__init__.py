"""The outfit app: `bc-gan demo`."""
