"""The choices behind a fit: to carry out, and to write as the command and the Python that repeat it."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ladle.estimators.classifier import LADClassifier
from ladle.files.source import ReadOptions
from ladle.table.cells import spell
from ladle.workflows.fit import Fit
from ladle.workflows.inputs import Goal, training_data
from ladle.workflows.preview import Reading


@dataclass(frozen=True)
class Change:
    """One edit of a model, as ``ladle edit`` takes it. ``cut`` is in points.

    ``recount`` has a ``scale`` count its bands of score on the training rows. ``recalibrate`` is a file's name and how
    it was read.
    """

    remove: Sequence[str] = ()
    add: Sequence[str] = ()
    replace: Mapping[str, str] = field(default_factory=dict)
    refit: bool = False
    cut: int | None = None
    scale: tuple[float, float, float] | None = None
    recount: bool = False
    prevalence: float | None = None
    recalibrate: tuple[str, Reading] | None = None

    @property
    def is_adjustment(self) -> bool:
        """Whether the model records it among its adjustments, and not among its edits."""
        return self.cut is not None or self.scale is not None

    @property
    def uses_training_rows(self) -> bool:
        return bool(self.remove or self.add or self.replace or self.refit or self.recount)


@dataclass(frozen=True)
class Recipe:
    """The choices that make up a fit. ``name`` is the file's, and ``settings`` are ``LADClassifier``'s."""

    name: str
    reading: Reading
    target: str
    goal: Goal = field(default_factory=Goal)
    ignore: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    cv: int = 5
    weight: str | None = None

    def fit(self, path: str) -> Fit:
        estimator = LADClassifier(**self.settings, kinds=dict(self.reading.kinds) or None)
        about = self.reading.options, estimator, [*self.ignore], self.goal, self.weight
        return Fit.of(*training_data(path, self.target, *about))

    def commands(self, changes: Sequence[Change], for_windows: bool = os.name == "nt") -> str:
        """They save under another name than the app's download has, so as not to overwrite that."""
        goal = {name.removesuffix("s"): value for name, value in asdict(self.goal).items()}
        given = {"target": self.target, **goal, "weight": self.weight, "ignore": self.ignore}
        reading = {name.removesuffix("s"): value for name, value in _changed(self.reading.options).items()}
        kinds = {n: kind if isinstance(kind, str) else _order(kind) for n, kind in self.reading.kinds.items()}
        path, saved = f"./{self.name}" if self.name.startswith("-") else self.name, "repeated.json"
        cv = {"cv": self.cv} if self.cv != 5 else {}
        lines = [
            ["fit", path, *_flags({**given, **reading, "kinds": kinds, **self.settings, **cv}), "-o", saved]
        ]
        for number, change in enumerate(changes, 2):
            flags = {
                "replace": change.replace,
                "remove": change.remove,
                "add": change.add,
                "cut_points": change.cut,
                "scale": change.scale and ",".join(map(spell, change.scale)),
                "prevalence": change.prevalence,
            }
            data = {"refit" if change.refit else "data": path, **reading} if change.uses_training_rows else {}
            if change.recalibrate:
                other, how = change.recalibrate
                data = {"recalibrate": other} | {
                    n.removesuffix("s"): v for n, v in _changed(how.options).items()
                }
            lines.append(["edit", saved, *_flags(flags | data), "-o", saved := f"repeated{number}.json"])
        quote = _quoted_for_cmd if for_windows else shlex.quote
        return "\n".join(" ".join(map(quote, ["ladle", *line])) for line in lines)

    def python(self, fit: Fit, changes: Sequence[Change]) -> str:
        kind, target, model = type(fit.estimator), self.target, fit.model
        usual = kind().get_params(deep=False)
        settings = {
            n: value for n, value in fit.estimator.get_params(deep=False).items() if value != usual[n]
        }
        unread = [name for name in self.ignore if name not in fit.table.positions]
        kinds = {**self.reading.kinds, **({} if model.classes else {target: "number"})}
        kinds |= {name: "category" for name in self.ignore if name not in unread}
        weights = [self.weight] if self.weight else []
        kinds |= dict.fromkeys(weights, "number")
        rows, weighted = ("X, y, weights", ", sample_weight=weights") if weights else ("X, y", "")
        reading = {**_changed(self.reading.options), "kinds": kinds, "ignore": unread}
        labelled = f"isin({[*model.classes]!r})" if model.classes else "notna()"
        outcome = [*model.outcome.columns]
        order = ""
        if (
            isinstance(self.reading.kinds.get(target), list) and model.classes
        ):  # read_table does not order a column's categories
            order = f".astype('category').cat.set_categories({fit.y.cat.categories.tolist()!r}, ordered=True)"
        lines = [
            f"from ladle import {kind.__name__}, evaluate, read_table",
            "",
            f"table = read_table({_arguments(reading, self.name)})",
            f"table = table[table[{target!r}].{labelled}]",
            *(f"table = table[table[{name!r}] > 0]\nweights = table[{name!r}]" for name in weights),
            f"X = table.drop(columns={outcome + weights!r})",
            f"y = table[{outcome if outcome[1:] else target!r}]{order}",
            f"estimator = {kind.__name__}({_arguments(settings)}).fit({rows})",
            "model = estimator.model_",
        ]
        for change in changes:
            lines += (
                f"model = model.replace_rule({old!r}, {new!r}, X, y)" for old, new in change.replace.items()
            )
            lines += (f"model = model.remove_rule({name!r}, X, y)" for name in change.remove)
            lines += (f"model = model.add_rule({text!r}, X, y)" for text in change.add)
            lines += [f"model = estimator.refit({rows}, model=model)"] if change.refit else []
            lines += [] if change.cut is None else [f"model = model.with_cut(points={change.cut})"]
            if change.scale:
                numbers = ", ".join(map(spell, change.scale))
                lines.append(f"model = model.scaled({numbers}{', X, y' * change.recount})")
            if change.prevalence is not None:
                lines.append(f"model = model.recalibrated(prevalence={change.prevalence})")
            if change.recalibrate:
                other, how = change.recalibrate
                lines += [
                    f"other = read_table({_arguments(_changed(how.options) | {'kinds': how.kinds}, other)})",
                    f"other = other[other[{target!r}].{labelled}]",
                    f"model = model.recalibrated(other, other[{outcome if outcome[1:] else target!r}])",
                ]
        seed = {"random_state": settings.get("random_state")}
        return "\n".join(
            [
                *lines,
                "print(model)",
                f"print(evaluate(model, X, y, {_arguments({'cv': self.cv or 5, **seed})}{weighted}))",
            ]
        )


def _quoted_for_cmd(word: str) -> str:
    """An argument as Windows' Command Prompt takes it."""
    if re.fullmatch(r"[\w./+-]+", word):
        return word
    # Backslashes before a quote are doubled. A percent sign can be escaped only outside the quotes.
    parts = (re.sub(r'(\\+)(?="|\Z)', r"\1\1", part).replace('"', '""') for part in word.split("%"))
    return "^%".join(f'"{part}"' for part in parts)


def _order(ranks: Sequence[str]) -> str:
    """An ordinal column's ranks, written for ``--kinds``, which splits its argument at the last equals sign."""
    is_plain = not any(sign in rank for rank in ranks for sign in "<=[")
    return "<".join(ranks) if is_plain else json.dumps(ranks, ensure_ascii=False).replace("=", r"\u003d")


def _changed(options: ReadOptions) -> dict[str, Any]:
    return {
        f.name: value for f in fields(options) if (value := getattr(options, f.name)) not in (None, (), [])
    }


def _flags(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        items = [f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else value
        for item in items if isinstance(items, list | tuple) else [] if items is None else [items]:
            flag = name.replace("_", "-")
            yield from [f"--no-{flag}"] if item is False else [f"--{flag}", str(item)]


def _arguments(named: Mapping[str, Any], *positional: Any) -> str:
    given = (f"{name}={value!r}" for name, value in named.items() if value not in (None, {}, []))
    return ", ".join([*map(repr, positional), *given])
