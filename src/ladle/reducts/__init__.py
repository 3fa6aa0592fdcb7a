"""Rough and fuzzy-rough sets: measures of a decision table, and its reducts.

Al Daoud (2015), "An Efficient Algorithm for Finding a Fuzzy Rough Set Reduct Using an Improved Harmony
Search", International Journal of Modern Education and Computer Science 7(2), doi:10.5815/ijmecs.2015.02.03.
"""

from ladle.reducts.measures import approximation_accuracy as approximation_accuracy
from ladle.reducts.measures import boundary_region as boundary_region
from ladle.reducts.measures import core as core
from ladle.reducts.measures import dependency as dependency
from ladle.reducts.measures import discernibility_matrix as discernibility_matrix
from ladle.reducts.measures import lower_approximation as lower_approximation
from ladle.reducts.measures import negative_region as negative_region
from ladle.reducts.measures import positive_region as positive_region
from ladle.reducts.measures import upper_approximation as upper_approximation
