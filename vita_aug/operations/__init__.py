"""Kernels that change images, and know nothing of recipes."""
