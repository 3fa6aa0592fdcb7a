"""The words of a rule: how names and values are written, and how text is split into them again."""

import datetime
import json
import re
from dataclasses import dataclass

from ladle.errors import LadleError, excerpt
from ladle.table.cells import spell

KEYWORDS = frozenset({"and", "in", "not", "is", "missing", "contains", "always"})
_BARE = re.compile(r'(?:(?!->)[^\s"{},=<>!])+')
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|->|[<>!=]=|[<>={{}},]|{_BARE.pattern}|\S')
SLOPE_FORM = "each 5 of age from 40 to 80"
FORMS = f"Write it like: age >= 60, 40 <= age < 60, sex = male, job in {{a, b}}, protime is missing, {SLOPE_FORM}."

Bound = float | datetime.datetime | str


def quoted(text: str) -> str:
    """A JSON string in which only what cannot be seen is escaped."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in written)


def word(value: object) -> str:
    text = spell(value)
    is_bare = _BARE.fullmatch(text) and text.isprintable() and text.lower() not in KEYWORDS
    return text if is_bare else quoted(text)


def bound(value: Bound) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return word(value) if isinstance(value, str) else spell(value)


def fragment(text: str) -> str:
    """SMARTS is full of signs, and is easier to copy without quotes."""
    is_bare = re.fullmatch(r'[^\s"{},]+', text) and text.isprintable() and "->" not in text
    return text if is_bare and not KEYWORDS & set(re.findall(r"[a-z]+", text.lower())) else quoted(text)


@dataclass(frozen=True)
class Phrase:
    """A run of tokens, which remembers how it was spaced."""

    tokens: list[re.Match[str]]

    @classmethod
    def of(cls, text: str) -> "Phrase":
        return cls([*_TOKEN.finditer(text)])

    @property
    def words(self) -> list[str]:
        return [token[0].lower() for token in self.tokens]

    @property
    def raw(self) -> str:
        return self.tokens[0].string[self.tokens[0].start() : self.tokens[-1].end()] if self.tokens else ""

    @property
    def text(self) -> str:
        """The name or value meant: quotes are optional around several plain words."""
        if not self.tokens:
            raise LadleError(f"A name or value is missing. {FORMS}")
        if len(self.tokens) == 1 and self.raw.startswith('"'):
            try:
                return str(json.loads(self.raw))
            except json.JSONDecodeError as error:
                raise LadleError(f"The quoted text {excerpt(self.raw)} is not well formed.") from error
        return self.raw

    @property
    def has_points(self) -> bool:
        return len(self.tokens) > 1 and bool(re.fullmatch(r"[+-][0-9]+(\.[0-9]+)?", self.words[-1]))

    def __getitem__(self, span: slice) -> "Phrase":
        return Phrase(self.tokens[span])

    def split(self, *separators: str) -> list["Phrase"]:
        at = [i for i, word in enumerate(self.words) if word in separators]
        return [self[a + 1 : b] for a, b in zip([-1, *at], [*at, len(self.tokens)], strict=True)]
