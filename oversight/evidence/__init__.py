"""Measuring whether a memory helps."""
