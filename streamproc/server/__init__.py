"""The ZeroMQ and HTTP interfaces."""
