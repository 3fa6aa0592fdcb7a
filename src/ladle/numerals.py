"""How figures are rounded and written, on the card, in explanations, in the report and in the app."""

import math
from decimal import Decimal

# A double holds this many decimal digits exactly.
ALL_DIGITS = 15


def digits_to_show(number: float, difference: float, fewest: int) -> int:
    """The significant digits at which a ``difference`` in ``number`` shows to two digits, and at least ``fewest``."""
    if not 0 < abs(difference) * 10 ** (fewest - 2) < abs(number) < math.inf:
        return fewest
    needed = math.floor(math.log10(abs(number))) - math.floor(math.log10(abs(difference))) + 2
    return min(max(fewest, needed), ALL_DIGITS)


def rounded(number: float, digits: int, difference: float = 0) -> float:
    """The number to so many significant digits, or to more if they would hide the ``difference``."""
    return float(f"{number:.{digits_to_show(number, difference, digits)}g}")


def grouped(number: float, sign: str = "", digits: int = ALL_DIGITS) -> str:
    """A number with separators of thousands. Only its fraction is rounded, and only extremes get an exponent."""
    if not 1e-7 <= abs(number) < 1e18:
        return f"{number:{sign}.{digits}g}"
    digits = min(max(digits, len(f"{abs(number):.0f}")), ALL_DIGITS + 1)
    return f"{Decimal(f'{number:.{digits}g}'):{sign},f}"
