"""Queries over ZeroMQ: the server, its client, and who may connect."""
