"""Timing, and printing the figures as Markdown tables."""

import time

import numpy as np


def seconds(call, repeats=3, warm=True):
    """The median wall time of a call, after one that is not counted."""
    if warm:
        call()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def show(title, header, rows):
    def cell(value):
        return (
            (f"{value:.3f}" if abs(value) < 1 else f"{value:,.1f}")
            if isinstance(value, float)
            else str(value)
        )

    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
