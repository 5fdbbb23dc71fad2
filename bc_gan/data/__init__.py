"""Outfit data: from a shop's files to a prepared set, and from there to training arrays."""
