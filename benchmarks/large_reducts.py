"""What a reduct or a support set of 200,000 rows costs, over one of 20,000."""

import warnings
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.planted import smooth
from benchmarks.timing import cpu_seconds, show
from ladle import ReductSelector, SupportSetSelector


def categories(rows, columns):
    X, y = smooth(rows, columns)
    return np.floor(X).clip(-2, 1).astype(int).astype("category"), y


CASES = {
    "crisp reduct, 10 numbers": (ReductSelector(fuzzy=False), partial(smooth, columns=10)),
    "crisp reduct, 30 categories": (ReductSelector(fuzzy=False), partial(categories, columns=30)),
    "fuzzy reduct, 5 numbers": (ReductSelector(), partial(smooth, columns=5)),
    "fuzzy reduct, 10 numbers": (ReductSelector(), partial(smooth, columns=10)),
    "support set, 10 numbers": (SupportSetSelector(), partial(smooth, columns=10)),
}

if __name__ == "__main__":
    lines = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name, (selector, table) in CASES.items():
            selector.fit(*table(11_000))  # compiles
            small, large = (cpu_seconds(partial(selector.fit, *table(n)), 2) for n in (20_000, 200_000))
            lines.append([name, f"{small:.2f}", f"{large:.2f}", large / small])
    show("Processor seconds", ["work", "20,000 rows", "200,000 rows", "ratio"], lines)
