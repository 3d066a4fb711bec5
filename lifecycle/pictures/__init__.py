"""Pictures of a stored life. Importing these loads MuJoCo."""
