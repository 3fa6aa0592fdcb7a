"""Print the tables of docs/papers.md."""

import argparse
import importlib
import sys
import time
import warnings
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

PAPERS = ["compact", "thesis", "pareto", "lazy", "reducts"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds tables/, graphs/ and sequences/")
parser.add_argument("--only", nargs="+", choices=PAPERS, default=PAPERS)
parser.add_argument(
    "--repeats", type=int, default=3, help="of cross-validation; the slowest tables take a third as many"
)
parser.add_argument("--part", choices=["tables", "speed"], help="default: both")
arguments = parser.parse_args()
with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
    for name in arguments.only:
        paper = importlib.import_module(f"benchmarks.papers.{name}")
        parts = {
            "tables": partial(paper.accuracy, repeats=arguments.repeats),
            "speed": getattr(paper, "speed", None),
        }
        for part, run in parts.items():
            if run and arguments.part in (None, part):
                started = time.perf_counter()
                run(arguments.folder)
                print(f"\n{name}, {part}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
