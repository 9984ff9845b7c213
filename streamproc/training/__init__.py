"""`streamproc train`: fits the models to a data directory."""
