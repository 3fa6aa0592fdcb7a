"""Conditions and rules: their text, which rows meet them, and how their points add up."""
