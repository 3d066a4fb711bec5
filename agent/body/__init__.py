"""MIMo, scenes, senses and muscles."""
