"""Stores tracks and ranks them for a query."""
