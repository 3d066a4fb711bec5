"""The process that lives a life, and how it is controlled."""
