"""Validation: folds, metrics and the stability of rules."""
