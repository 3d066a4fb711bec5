"""Lessons: an exam on fresh ticks, and then practice on replayed ones."""
