"""A life's settings, and how they are read and changed. Imports neither torch nor mujoco."""
