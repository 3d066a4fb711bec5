"""One mind in one body. Knows nothing of SQL, files or the wall clock."""
