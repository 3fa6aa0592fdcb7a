"""Numba functions: arrays in, arrays out, one search to a file."""
