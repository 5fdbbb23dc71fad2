"""Labelled photos: from the files that users have to a prepared set, and from there to batches."""
