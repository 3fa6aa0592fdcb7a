"""Rows against conditions: the one structure that every learner searches."""
