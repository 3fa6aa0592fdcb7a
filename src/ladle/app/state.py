"""The work so far. It is all held here and named in addresses, so that a reload or a second tab loses nothing."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from ladle.errors import LadleError
from ladle.workflows.datafile import DataFile
from ladle.workflows.dataset import Dataset
from ladle.workflows.evidence import Evidence
from ladle.workflows.fit import Fit
from ladle.workflows.recipe import Recipe, Step

T = TypeVar("T")
new_number = count(1).__next__


@dataclass
class Version:
    """A model as fitted, opened or edited. An edit makes another, whose ``parent`` this is."""

    family: str
    evidence: Evidence
    dataset: Dataset | None = None
    origin: tuple[Recipe, Fit] | None = None
    parent: "Version | None" = None
    steps: tuple[Step, ...] = ()
    edit: int = 0
    edits: Iterator[int] = field(default_factory=lambda: count(1))  # shared by the whole family
    # An edit does not inherit the rest.
    number: int = field(init=False, default_factory=new_number)
    untested: Evidence | None = field(init=False, default=None)  # as it was before a test on other rows
    is_kept: bool = field(init=False, default=False)
    is_undone: bool = field(init=False, default=False)
    # What jobs have found for this model, by the page that shows it and then by a key.
    findings: dict[str, dict[str, Any]] = field(init=False, default_factory=lambda: defaultdict(dict))

    @property
    def title(self) -> str:
        return f"{self.family}, edit {self.edit}" if self.edit else self.family

    @property
    def address(self) -> str:
        return f"/models/{self.number}"

    def add_finding(self, page: str, key: str, finding: Any) -> str:
        self.findings[page][key] = finding
        return f"{self.address}/found/{page}/{key}"


@dataclass
class Job:
    """Work on a thread of its own. ``work`` calls ``commit`` before it keeps anything, and returns an address.

    Work that reads a file applies the ``remedies`` that the user has chosen. Work on a ``dataset``, given by its
    number, waits for the earlier changes to it.
    """

    title: str
    back: str
    work: Callable[["Job"], str]
    for_model: bool = False  # whether a model's own kinds apply to the file
    dataset: int | None = None
    remedies: tuple[tuple[str, Any], ...] = ()

    def __post_init__(self) -> None:
        self.number, self.step, self.share = new_number(), "", 0.0
        self.result: str | None = None
        self.error: LadleError | None = None
        self.is_cancelled = False
        self.is_told = False  # whether its error has been shown
        self.ended = threading.Event()
        self._decided = threading.Lock()  # taken for good by ``commit`` or ``cancel``, whichever is first

    def settled(self, file: DataFile) -> DataFile:
        for option, value in self.remedies:
            file = file.remedied(option, value)
        return file

    def commit(self) -> None:
        if not self._decided.acquire(blocking=False):
            raise InterruptedError

    def cancel(self) -> None:
        if self._decided.acquire(blocking=False):
            self.is_cancelled = True
            self.ended.set()


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder, self.lock, self.fits = folder, threading.Lock(), count(1)
        self.datasets: dict[int, Dataset] = {}
        self.versions: dict[int, Version] = {}
        self.jobs: dict[int, Job] = {}

    def add(self, version: Version) -> str:
        self.versions[version.number] = version
        return version.address

    def new_file(self, name: str) -> DataFile:
        """A path of our own. Only the endings, which say the format, are taken from the name."""
        endings = re.search(r"(\.[A-Za-z0-9]{1,8}){0,2}\Z", name)
        return DataFile(name, self.folder / f"{new_number()}{endings[0] if endings else ''}")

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


def found(kept: Mapping[Any, T], key: object) -> T:
    if key not in kept:
        raise HTTPException(404)
    return kept[key]
