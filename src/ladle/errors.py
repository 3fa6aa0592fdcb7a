"""Ladle's errors and warnings, and the checks that phrase the common ones."""

import difflib
import importlib
import json
import math
import numbers
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from ladle.text import first_few, inert

NoteKind = Literal[
    "file",
    "data",
    "left out",
    "people",
    "suspect",
    "alert",
    "positive class",
    "setting",
    "rule",
    "search",
    "cut",
    "one answer",
    "unusual input",
    "other",
]

# An interface's word for a setting, given Python's name for it and a value or None.
Word = Callable[[str, Any], str]

# A mark is NUL, the name, the value as JSON, and U+0001. Users' text cannot forge one: a path cannot hold a NUL,
# and names and cells enter a message with their control characters escaped, as by ``excerpt``.
_MARK = re.compile(r"\x00(\w+)=([ -~]*)\x01")


def setting(name: str, value: Any = None) -> str:
    """A mark that stands for a parameter or method in the text of a ``Note`` or an error.

    Examples
    --------
    >>> print(Note("setting", f"{setting('monotone')} needs {setting('vote', 'fitted')}."))
    monotone needs vote='fitted'.
    """
    return f"\x00{name}={json.dumps(value, default=str)}\x01"


def python_word(name: str, value: Any) -> str:
    if name == "start":  # in Python it is part of y
        return f"{'the start' if value is None else repr(value)} as the third column of y"
    return name if value is None else f"{name}={value!r}"


# One process serves one interface. A context variable would not reach the threads that make notes.
_words: list[Word] = [python_word]


@contextmanager
def wording(word: Word) -> Iterator[None]:
    """Within the block, notes and errors name settings by ``word``, on every thread."""
    _words.append(word)
    try:
        yield
    finally:
        _words.pop()


def worded(message: "str | LadleError", word: Word | None = None) -> str:
    """A note, an error or marked text, with each mark replaced by ``word``: by default, the running interface's."""

    def replacement(mark: re.Match[str]) -> str:
        try:
            value = json.loads(mark[2])
        except (ValueError, RecursionError):  # a template from a damaged model file
            value = None
        return inert((word or _words[-1])(mark[1], value))

    return _MARK.sub(replacement, _template(message))


def _template(message: "str | LadleError") -> str:
    return message.template if isinstance(message, Note | LadleError) else str(message)


class Note(str):
    """A sentence for the user. Programs go by its ``kind``, and never by its wording.

    It is worded for the interface that is running when it is made. ``template`` keeps the marks of ``setting``.
    """

    kind: NoteKind
    template: str

    def __new__(cls, kind: NoteKind, text: str) -> Self:
        note = super().__new__(cls, worded(text))
        note.kind, note.template = kind, _template(text)
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.kind, self.template)


class LadleError(ValueError):
    """A mistake in the user's data or settings. The message says what to do.

    Where an option of reading settles it, the message is the ``problem`` and then ``advice`` that names the option.
    Each of ``remedies`` is that option with a value to try, or with None if the user must supply one.
    ``template`` is the whole message with the marks of ``setting``, for use inside another message.

    Examples
    --------
    >>> from ladle import LADClassifier
    >>> try:
    ...     LADClassifier().fit([[1], [2]], ["well", "well"])
    ... except LadleError as error:
    ...     print("one class" in str(error))
    True
    """

    def __init__(self, problem: str = "", advice: str = "", remedies: Iterable[tuple[str, Any]] = ()) -> None:
        self._problem, self.remedies = _template(problem), tuple(remedies)
        self.template: str = f"{self._problem} {advice}" if advice else self._problem
        super().__init__(str(self))

    def __str__(self) -> str:
        return worded(self)  # worded anew, since the error may have been raised on a cluster's worker

    @property
    def problem(self) -> str:
        return worded(self._problem)


class SettingError(LadleError):
    """A setting or option has a value that it cannot take."""


class FileError(LadleError):
    """A mistake in a file, whose name starts the message."""

    @classmethod
    def of(cls, name: object, error: LadleError) -> Self:
        named = cls(f"{inert(str(name))}: {error.template}", remedies=error.remedies)
        named._problem = error._problem
        return named


class CellTypeError(LadleError, TypeError):
    """A cell holds a Python object that no column kind can take."""


class LadleWarning(UserWarning):
    """Something the user should know, which did not stop the work. Its argument is a ``Note``.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=LadleWarning):
    ...     warnings.warn("Not shown.", LadleWarning)
    """


def warn(note: Note) -> None:
    warnings.warn(LadleWarning(note), stacklevel=3)


def excerpt(value: object, width: int = 60) -> str:
    """A user's value as it is quoted in a message: short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def suggestion(wrong: object, names: Iterable[object]) -> str:
    """A sentence that offers the name nearest to ``wrong``, or else lists the first few."""
    known = {str(name).casefold(): str(name) for name in names}
    if close := difflib.get_close_matches(str(wrong).casefold()[:200], known, n=1, cutoff=0.5):
        return f"Did you mean {excerpt(known[close[0]])}?"
    return f"There are: {first_few([*map(excerpt, known.values())], 8)}." if known else "There are none."


def _refusal(name: str, wanted: str, value: object) -> SettingError:
    """``name`` is a setting's, or else a phrase."""
    return SettingError(
        f"{setting(name) if name.isidentifier() else name} must be {wanted}; got {excerpt(value)}."
    )


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in choices):
        raise _refusal(name, f"one of {', '.join(map(repr, choices))}", value)


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False, optional: bool = False
) -> None:
    if value is None and optional:
        return
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise _refusal(name, f"a {'whole number' if whole else 'number'} {span}", value)


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        install = f'pip install ".[{extra}]"'
        raise LadleError(f"This needs the {extra} extra. In a clone of Ladle, run: {install}") from error


def require(holds: object, problem: str) -> None:
    if not holds:
        raise LadleError(problem)
