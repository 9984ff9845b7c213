"""`streamproc index`: turns recordings into searchable tracks."""
