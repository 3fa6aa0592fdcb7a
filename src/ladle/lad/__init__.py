"""Logical Analysis of Data: patterns, their selection and their vote."""
