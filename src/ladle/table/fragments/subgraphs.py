"""The connected labelled subgraphs of a graph, each under one canonical name.

Subgraphs are not induced, as in SMARTS matching, and a count is of distinct sets of nodes. Labels are
already text that can stand in a name: a name reads like SMILES, with branches in brackets and rings
closed by numbers.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from ladle.errors import LadleError, excerpt, setting
from ladle.limits import MAX_FRAGMENT_EDGES, MAX_FRAGMENT_NODES, MAX_NODE_SETS

Edge = tuple[int, int, str]
# Some nodes of a graph, and the edges among them.
NodeSet = tuple[tuple[int, ...], tuple[Edge, ...]]
_ADVICE = f"Lower {setting('fragment_size')}."


class LabelledGraph:
    """Each node's label, and for each node its neighbours with the label of the edge to them."""

    def __init__(self, labels: Sequence[str], edges: Sequence[Edge]) -> None:
        self.labels, self.neighbours = labels, [dict[int, str]() for _ in labels]
        for a, b, label in edges:
            self.neighbours[a][b] = self.neighbours[b][a] = label

    def colours(self, rounds: int) -> list[int]:
        """Ranks of the nodes by what surrounds them, which isomorphisms preserve."""
        colours = _ranks(self.labels)
        for _ in range(rounds):
            around = (sorted((label, colours[b]) for b, label in near.items()) for near in self.neighbours)
            colours = _ranks([(colour, *near) for colour, near in zip(colours, around, strict=True)])
        return colours

    def invariant(self) -> str:
        """Text that isomorphic graphs share."""
        nodes = list(zip(self.labels, self.colours(3), strict=True))
        around = (sorted((label, nodes[b]) for b, label in near.items()) for near in self.neighbours)
        return repr(sorted(zip(nodes, around, strict=True)))


def _ranks(keys: Sequence[Any]) -> list[int]:
    rank = {key: at for at, key in enumerate(sorted(set(keys)))}
    return [rank[key] for key in keys]


def count_subgraphs(graph: LabelledGraph, size: int) -> Counter[str]:
    shapes: Counter[tuple[tuple[str, ...], tuple[Edge, ...]]] = Counter()
    labels, neighbours = graph.labels, graph.neighbours
    for number, (nodes, edges) in enumerate(_connected_sets(neighbours, size)):
        if number >= MAX_NODE_SETS or len(edges) > MAX_FRAGMENT_EDGES:
            raise LadleError(
                f"it is too dense for fragments of {size} nodes: the limits are {MAX_NODE_SETS:,} connected sets "
                f"of nodes, and {MAX_FRAGMENT_EDGES} edges within one. {_ADVICE}"
            )
        shapes[tuple([labels[node] for node in nodes]), edges] += 1
    counts: Counter[str] = Counter()
    for shape, count in shapes.items():
        for name in _spanning_names(*shape):
            counts[name] += count
        if len(counts) > MAX_NODE_SETS:
            raise LadleError(f"it has more than the limit of {MAX_NODE_SETS:,} fragments. {_ADVICE}")
    return counts


def _connected_sets(neighbours: Sequence[dict[int, str]], size: int) -> Iterator[NodeSet]:
    """Each connected set of nodes once (Wernicke's ESU), with its edges numbered by place in the set."""

    def extend(found: NodeSet, frontier: list[int], seen: set[int]) -> Iterator[NodeSet]:
        nodes, edges = found
        for at, node in enumerate(frontier):
            near = neighbours[node]
            joining = [(a, len(nodes), near[n]) for a, n in enumerate(nodes) if n in near]
            grown = (*nodes, node), (*edges, *joining)
            yield grown
            if len(nodes) + 1 < size:
                new = [other for other in near if other > grown[0][0] and other not in seen]
                yield from extend(grown, frontier[at + 1 :] + new, seen.union(new))

    for root in range(len(neighbours)):
        yield from extend(((), ()), [root], {root})


@lru_cache(maxsize=100_000)
def _spanning_names(labels: tuple[str, ...], edges: tuple[Edge, ...]) -> frozenset[str]:
    """The names of the connected subgraphs that keep every node."""
    graph, reached = LabelledGraph(labels, edges), [0]
    for node in reached:
        reached += [other for other in graph.neighbours[node] if other not in reached]
    if len(reached) < len(labels):
        return frozenset()
    fewer = itertools.combinations(edges, len(edges) - 1) if len(edges) >= len(labels) else ()
    return frozenset({canonical_name(graph)}).union(*(_spanning_names(labels, some) for some in fewer))


def canonical_name(graph: LabelledGraph) -> str:
    """The least name over all orders of the nodes that respect their colours. Only isomorphic graphs share it."""
    colours = graph.colours(2)
    keys = [(len(near), colour) for near, colour in zip(graph.neighbours, colours, strict=True)]
    alike = [[node for node, other in enumerate(keys) if other == key] for key in sorted(set(keys))]
    orders = itertools.product(*map(itertools.permutations, alike))
    return min(_name(graph, list(itertools.chain(*order))) for order in orders)


def _name(graph: LabelledGraph, order: list[int]) -> str:
    children: dict[int, list[int]] = {}
    closures = dict.fromkeys(order, "")
    rings = itertools.count(1)

    def visit(node: int, parent: int) -> None:
        earlier = list(children)
        children[node] = []
        for other in (other for other in order if other in graph.neighbours[node] and other != parent):
            if other in earlier:
                ring = next(rings)
                closures[other] += str(ring)
                closures[node] += f"{graph.neighbours[node][other]}{ring}"
            elif other not in children:
                children[node].append(other)
                visit(other, node)

    def write(node: int) -> str:
        branches = [graph.neighbours[node][child] + write(child) for child in children[node]]
        bracketed = "".join(f"({branch})" for branch in branches[:-1])
        return graph.labels[node] + closures[node] + bracketed + "".join(branches[-1:])

    visit(order[0], -1)
    return write(order[0])


def parse_name(name: str) -> LabelledGraph:
    """The graph of a name with nodes like ``[C]`` and edges like ``-`` or ``<double>``."""
    tokens = re.findall(r"\[[^\]]*\]|<[^>]*>|[-()1-9]", name)
    labels: list[str] = []
    edges: list[Edge] = []
    path, bond = [-1], "-"
    open_rings: dict[str, int] = {}
    for token in tokens:
        if token[0] in "-<":
            bond = token
            continue
        if token[0] == "[":
            if path[-1] >= 0:
                edges.append((path[-1], len(labels), bond))
            path[-1] = len(labels)
            labels.append(token)
        elif path[-1] < 0 or (token == ")" and len(path) == 1):
            path = []
            break
        elif token in "()":
            path = [*path, path[-1]] if token == "(" else path[:-1]
        elif token in open_rings:
            edges.append((open_rings.pop(token), path[-1], bond))
        else:
            open_rings[token] = path[-1]
        bond = "-"
    sound = labels and "".join(tokens) == name and not open_rings and len(path) == 1
    if not sound or len(labels) > MAX_FRAGMENT_NODES or any(a == b for a, b, _ in edges):
        raise LadleError(
            f"The fragment {excerpt(name)} is not a graph of up to {MAX_FRAGMENT_NODES} nodes, written "
            "like [C]<single>[N](<double>[O])-[O]."
        )
    return LabelledGraph(labels, edges)
