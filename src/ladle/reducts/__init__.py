"""Rough and fuzzy-rough sets: measures of a decision table, and its reducts."""

from ladle.reducts.measures import (
    approximation_accuracy,
    boundary_region,
    core,
    dependency,
    discernibility_matrix,
    lower_approximation,
    negative_region,
    positive_region,
    upper_approximation,
)

__all__ = [
    "approximation_accuracy",
    "boundary_region",
    "core",
    "dependency",
    "discernibility_matrix",
    "lower_approximation",
    "negative_region",
    "positive_region",
    "upper_approximation",
]
