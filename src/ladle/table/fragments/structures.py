"""The three structured kinds: how each parses a cell, lists its fragments, and counts given ones."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import Any
from urllib.parse import quote

from ladle.errors import LadleError, excerpt, import_extra
from ladle.limits import MAX_FRAGMENT_ITEMS, MAX_FRAGMENT_NODES
from ladle.table.cells import spell
from ladle.table.fragments.subgraphs import LabelledGraph, canonical_name, count_subgraphs, parse_name

Counting = Callable[[Any], list[int]]
BONDS = {"SINGLE": "-", "DOUBLE": "=", "TRIPLE": "#", "AROMATIC": ":"}


class Structure(ABC):
    max_size = MAX_FRAGMENT_NODES

    @abstractmethod
    def parse(self, cell: Any) -> Any:
        """The structure in a filled cell, or None if it holds none that can be read."""

    @abstractmethod
    def identity(self, structure: Any) -> str:
        """Text that equal structures share."""

    @abstractmethod
    def fragments(self, structure: Any, size: int) -> Counter[str]:
        """How often a structure contains each of its fragments of up to ``size`` nodes or items."""

    @abstractmethod
    def counting(self, fragments: Sequence[str]) -> Counting:
        """A function from a structure to its counts of these fragments, which a user may have written."""

    @abstractmethod
    def parts(self, fragment: str) -> Container[str]:
        """The mined fragments that lie within a mined ``fragment``."""


class Molecules(Structure):
    """SMILES, read by RDKit. A mined fragment is SMARTS of elements, aromaticity and bonds; a user's is any SMARTS."""

    # The number of SMARTS matches that cost about as much as listing all of a molecule's fragments.
    _MOST_MATCHED = 500

    def __init__(self) -> None:
        self.chem = import_extra("rdkit.Chem", "chem")
        self.quietly = import_extra("rdkit.rdBase", "chem").BlockLogs

    def parse(self, cell: Any) -> Any:
        if isinstance(cell, self.chem.Mol):
            return cell
        text = spell(cell).strip()
        if not text.isascii() or len(text.split()) != 1:  # RDKit would stop there, and call the rest a name
            return None
        with self.quietly():
            return self.chem.MolFromSmiles(text)

    def identity(self, structure: Any) -> str:
        return str(self.chem.MolToSmiles(structure))

    def fragments(self, structure: Any, size: int) -> Counter[str]:
        kinds = ((bond, bond.GetBondType().name) for bond in structure.GetBonds())
        bonds = [(b.GetBeginAtomIdx(), b.GetEndAtomIdx(), BONDS[kind]) for b, kind in kinds if kind in BONDS]
        atoms = [self._atom(atom) for atom in structure.GetAtoms()]
        return count_subgraphs(LabelledGraph(atoms, bonds), size)

    @staticmethod
    def _atom(atom: Any) -> str:
        symbol, aromatic = atom.GetSymbol(), atom.GetIsAromatic()
        if symbol in ("C", "N", "O", "P", "S") or (symbol in ("F", "Cl", "Br", "I") and not aromatic):
            return str(symbol.lower() if aromatic else symbol)
        return f"[#{atom.GetAtomicNum()}&{'a' if aromatic else 'A'}]"

    def counting(self, fragments: Sequence[str]) -> Counting:
        with self.quietly():
            queries = [self.chem.MolFromSmarts(f) if f.isascii() and f else None for f in fragments]
        if None in queries:
            raise LadleError(f"The fragment {excerpt(fragments[queries.index(None)])} is not valid SMARTS.")
        if len(queries) > self._MOST_MATCHED:
            size = max(query.GetNumAtoms() for query in queries if query)
            pairs = zip(fragments, queries, strict=True)
            if size <= self.max_size and all(name in self.fragments(query, size) for name, query in pairs):
                return lambda molecule: [*map(self.fragments(molecule, size).__getitem__, fragments)]
        # RDKit would otherwise stop counting at 1,000.
        return lambda molecule: [len(molecule.GetSubstructMatches(q, maxMatches=10**6)) for q in queries]

    def parts(self, fragment: str) -> Container[str]:
        return self.fragments(self.chem.MolFromSmarts(fragment), self.max_size)


class Graphs(Structure):
    """Undirected NetworkX graphs, whose nodes and edges may have the attribute ``label``."""

    def parse(self, cell: Any) -> LabelledGraph:
        if not hasattr(cell, "edges") or cell.is_directed() or cell.is_multigraph():
            raise LadleError("it is not a simple undirected NetworkX graph.")
        nodes = {node: at for at, node in enumerate(cell.nodes)}
        labels = [f"[{_escaped(label)}]" for _, label in cell.nodes(data="label", default="")]
        edges = [
            (nodes[a], nodes[b], f"<{_escaped(e)}>" if spell(e) else "-")
            for a, b, e in cell.edges(data="label", default="")
        ]
        if any(a == b for a, b, _ in edges):
            raise LadleError("it has an edge from a node to itself.")
        return LabelledGraph(labels, edges)

    def identity(self, structure: LabelledGraph) -> str:
        return structure.invariant()

    def fragments(self, structure: LabelledGraph, size: int) -> Counter[str]:
        return count_subgraphs(structure, size)

    def counting(self, fragments: Sequence[str]) -> Counting:
        graphs = [*map(parse_name, fragments)]
        names, size = [*map(canonical_name, graphs)], max((len(graph.labels) for graph in graphs), default=1)
        return lambda structure: [*map(count_subgraphs(structure, size).__getitem__, names)]

    def parts(self, fragment: str) -> Container[str]:
        return count_subgraphs(parse_name(fragment), self.max_size)


class Sequences(Structure):
    """Text, whose items are its characters, or lists of items. Occurrences may overlap."""

    max_size = MAX_FRAGMENT_ITEMS

    def parse(self, cell: Any) -> str | tuple[str, ...]:
        if isinstance(cell, str) or not hasattr(cell, "__iter__"):
            return spell(cell)
        return tuple(_escaped(item) for item in cell)

    def identity(self, structure: Any) -> str:
        return repr(structure)

    def fragments(self, structure: Any, size: int) -> Counter[str]:
        runs = (structure[at : at + n] for n in range(1, size + 1) for at in range(len(structure) - n + 1))
        return Counter(runs if isinstance(structure, str) else map(" ".join, runs))

    def counting(self, fragments: Sequence[str]) -> Counting:
        searches = [re.compile(f"(?={re.escape(fragment)})").findall for fragment in fragments]
        size = 1 + max((fragment.count(" ") for fragment in fragments), default=0)

        def count(structure: Any) -> list[int]:
            if isinstance(structure, str):
                return [len(search(structure)) for search in searches]
            return [*map(self.fragments(structure, size).__getitem__, fragments)]

        return count

    def parts(self, fragment: str) -> Container[str]:
        return fragment  # ``in`` finds a run within it


def _escaped(label: object) -> str:
    return re.sub(r"[\s\[\]<>%]", lambda found: quote(found[0]), spell(label))


STRUCTURES: dict[str, Callable[[], Structure]] = {
    "molecule": Molecules,
    "graph": Graphs,
    "sequence": Sequences,
}
