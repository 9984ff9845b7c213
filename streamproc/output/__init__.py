"""Tracks as text, images and files."""
