"""Toys' images and meshes. Imports neither torch nor mujoco."""
