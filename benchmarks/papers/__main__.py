"""Print the tables of docs/papers.md."""

import argparse
import importlib
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

PAPERS = ["compact", "thesis", "pareto", "lazy", "reducts"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="holds tables/, graphs/ and sequences/")
parser.add_argument("--only", nargs="+", choices=PAPERS, default=PAPERS)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--part", choices=["tables", "speed"], help="default: both")
arguments = parser.parse_args()
with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
    for name in arguments.only:
        paper = importlib.import_module(f"benchmarks.papers.{name}")
        if arguments.part != "speed":
            paper.accuracy(arguments.folder, arguments.repeats)
        if arguments.part != "tables" and hasattr(paper, "speed"):
            paper.speed(arguments.folder)
