"""Runs the models on single images."""
