"""Measuring edits."""
