"""Reads labeled images and label tables."""
