"""Measures every figure of docs/speed.md, and writes that page."""
