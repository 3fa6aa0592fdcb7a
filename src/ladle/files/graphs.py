"""Graph data sets in the text format of the TU Dortmund collection."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.errors import LadleError, import_extra
from ladle.files.read import naming


def read_graphs(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """A TU folder as a table with the columns ``graph`` (NetworkX) and ``class``.

    Nodes and edges get the attribute ``label``. If the folder has ``NAME_legend.csv``, with the columns
    kind, label and name, names take the place of numbers.

    Parameters
    ----------
    folder : str or path
        Holds ``NAME_A.txt``, ``NAME_graph_indicator.txt`` and ``NAME_graph_labels.txt``.
    """
    networkx = import_extra("networkx", "graph")
    with naming(folder):
        found = [path for path in sorted(Path(folder).iterdir()) if path.name.endswith("_A.txt")]
        if len(found) != 1:
            raise LadleError("A TU folder has one file called NAME_A.txt.")
        stem = str(found[0]).removesuffix("A.txt")
        ends = _numbers(f"{stem}A.txt", 2)
        owner = _numbers(f"{stem}graph_indicator.txt", 1)[:, 0] - 1
        classes = _numbers(f"{stem}graph_labels.txt", 1)
        if not (np.isin(owner, range(len(classes))).all() and np.isin(ends - 1, range(len(owner))).all()):
            raise LadleError("Its files name a graph or a node that does not exist.")
        if (owner[ends[:, 0] - 1] != owner[ends[:, 1] - 1]).any():
            raise LadleError("It has an edge between nodes of different graphs.")

        graphs = np.fromiter((networkx.Graph() for _ in classes), object)
        for node, label in enumerate(_labels(stem, "node", len(owner))):
            graphs[owner[node]].add_node(node + 1, **label)
        for (a, b), label in zip(ends.tolist(), _labels(stem, "edge", len(ends)), strict=True):
            graphs[owner[a - 1]].add_edge(a, b, **label)
    return pd.DataFrame({"graph": graphs, "class": classes[:, 0]})


def _numbers(path: str, width: int) -> Array:
    try:
        rows = pd.read_csv(path, header=None, dtype=np.int64, skipinitialspace=True).to_numpy()
    except (OSError, ValueError, OverflowError) as error:
        raise LadleError(f"{Path(path).name} is missing, or does not hold whole numbers.") from error
    if rows.shape[1] != width:
        raise LadleError(f"{Path(path).name} must have {width} on each line.")
    return np.asarray(rows)


def _labels(stem: str, kind: str, count: int) -> list[dict[str, Any]]:
    if not Path(f"{stem}{kind}_labels.txt").exists():
        return [{}] * count
    labels = _numbers(f"{stem}{kind}_labels.txt", 1)[:, 0].tolist()
    if len(labels) != count:
        raise LadleError(f"It has {len(labels)} {kind} labels for {count} {kind}s.")
    names = {}
    if Path(f"{stem}legend.csv").exists():
        try:
            legend = pd.read_csv(f"{stem}legend.csv", keep_default_na=False, dtype={"label": int})
            names = dict(legend.loc[legend["kind"] == kind, ["label", "name"]].to_numpy(object))
        except (KeyError, ValueError) as error:
            raise LadleError("Its legend must have the columns kind, label and name.") from error
    return [{"label": names.get(label, label)} for label in labels]
