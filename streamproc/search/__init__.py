"""A `Query` is understood, the `searcher` ranks the index by it, and the `Answer` becomes a table or a sheet."""
