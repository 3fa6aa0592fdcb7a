"""Formal concepts, and classification by rules sought afresh for each row."""
