"""Reproduces both papers and writes docs/reproduction.md: python -m benchmarks.papers DATA"""
