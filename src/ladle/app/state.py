"""The work so far. It is all held here and named in addresses, so that a reload or a second tab loses nothing."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

from starlette.exceptions import HTTPException

from ladle.assess.alternatives import Alternatives
from ladle.assess.monitor import Monitoring
from ladle.errors import LadleError
from ladle.table.table import Table
from ladle.workflows.evidence import Evidence
from ladle.workflows.fit import Fit
from ladle.workflows.predict import Predicted
from ladle.workflows.preview import Reading
from ladle.workflows.proposal import Proposal
from ladle.workflows.recipe import Change, Recipe
from ladle.workflows.reduct import Reducts

T = TypeVar("T")


@dataclass(frozen=True)
class Upload:
    """``name`` is the user's, and is only ever shown."""

    name: str
    path: Path


@dataclass
class Dataset:
    """A table, with what the user has said of it. Columns go by name, so a choice outlasts a change of sheet.

    ``group`` is the person's id, False if each row is its own case, or None until the user says.
    """

    number: int
    upload: Upload
    reading: Reading
    table: Table
    ignore: tuple[str, ...] = ()
    group: str | Literal[False] | None = None
    proposal: Proposal = field(init=False)

    def __post_init__(self) -> None:
        self.propose()

    def propose(self) -> None:
        self.proposal = Proposal(self.table, self.reading.kinds, (*self.ignore, self.group))

    @property
    def absent(self) -> list[str]:
        """The columns that the user has said something of, and that the table now lacks."""
        named = dict.fromkeys([*self.reading.kinds_aside, *self.ignore, self.group])
        return [name for name in named if name and name not in self.table.positions]


@dataclass
class Scored:
    name: str
    path: Path
    predicted: Predicted
    monitoring: Monitoring


@dataclass
class Version:
    """A model as fitted, opened or edited. An edit makes another, whose ``parent`` this is."""

    number: int
    family: str
    evidence: Evidence
    edit: int = 0  # counted within the family, since two tabs may edit one version
    parent: "Version | None" = None
    dataset: Dataset | None = None
    origin: tuple[Recipe, Fit] | None = None
    changes: tuple[Change, ...] = ()
    untested: Evidence | None = None  # as it was before a test on other rows
    reducts: Reducts | None = None
    is_kept: bool = False
    is_undone: bool = False
    alternatives: dict[str, Alternatives] = field(default_factory=dict)  # by the rule's name
    scored: list[Scored] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.family}, edit {self.edit}" if self.edit else self.family


@dataclass
class Job:
    """Work on a thread of its own. It keeps nothing until it calls the function that it returns, for an address.

    The work is given the ``reading`` after a ``change``, and can be tried again with a further one. Work on a
    ``dataset`` waits for the earlier changes to it, and then starts from its reading.
    """

    number: int
    title: str
    back: str
    work: Callable[[Reading], Callable[[], str]]
    reading: Reading
    for_model: bool = False  # whether a model's own kinds apply to the file
    dataset: Dataset | None = None
    change: Callable[[Reading], Reading] = lambda reading: reading
    step: str = ""
    share: float | None = None
    result: str | None = None
    error: LadleError | None = None
    is_cancelled: bool = False
    is_told: bool = False  # whether its error has been shown
    ended: threading.Event = field(default_factory=threading.Event)


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder, self.lock, self._numbers = folder, threading.Lock(), count(1)
        self.datasets: dict[int, Dataset] = {}
        self.versions: dict[int, Version] = {}
        self.jobs: dict[int, Job] = {}
        self.fits = count(1)

    def add(self, kept: dict[int, T], make: Callable[..., T], *arguments: Any, **named: Any) -> T:
        number = next(self._numbers)
        kept[number] = make(number, *arguments, **named)
        return kept[number]

    def new_file(self, name: str) -> Upload:
        """A path of our own. Only the endings, which say the format, are taken from the name."""
        endings = re.search(r"(\.[A-Za-z0-9]{1,8}){0,2}\Z", name)
        return Upload(name, self.folder / f"{next(self._numbers)}{endings[0] if endings else ''}")

    @property
    def current(self) -> list[Version]:
        """The versions that no edit has replaced."""
        standing = [version for version in [*self.versions.values()] if not version.is_undone]
        replaced = {version.parent.number for version in standing if version.parent}
        return [version for version in standing if version.number not in replaced]

    @property
    def running(self) -> list[Job]:
        return [job for job in [*self.jobs.values()] if not job.ended.is_set()]

    @property
    def failed_unseen(self) -> list[Job]:
        return [job for job in [*self.jobs.values()] if job.error and not (job.is_told or job.is_cancelled)]


def found(kept: dict[int, T], number: int) -> T:
    if number not in kept:
        raise HTTPException(404)
    return kept[number]
