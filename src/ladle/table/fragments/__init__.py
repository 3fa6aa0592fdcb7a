"""Molecules, graphs and sequences, described by the fragments that they contain."""
