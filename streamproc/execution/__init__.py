"""Runs work in other processes, locally or on a Ray cluster."""
