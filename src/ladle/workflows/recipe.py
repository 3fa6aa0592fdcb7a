"""The choices behind a fit: to carry out, and to write as the command and the Python that repeat it."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ladle.estimators.classifier import LADClassifier
from ladle.table.cells import spell
from ladle.workflows.command_line import arguments, quoted_for_cmd
from ladle.workflows.datafile import DataFile, Labelled
from ladle.workflows.edit import Change
from ladle.workflows.fit import Fit
from ladle.workflows.inputs import Goal, training_data

# A change, and the rows that it was made with.
Step = tuple[Change, Labelled | None]


@dataclass(frozen=True)
class Recipe:
    """The choices that make up a fit. ``settings`` are ``LADClassifier``'s."""

    file: DataFile
    target: str
    goal: Goal = field(default_factory=Goal)
    ignore: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    cv: int = 5
    weight: str | None = None

    def fit(self) -> Fit:
        estimator = LADClassifier(**self.settings, kinds=dict(self.file.kinds) or None)
        about = self.file.options, estimator, [*self.ignore], self.goal, self.weight
        return Fit.of(*training_data(str(self.file.path), self.target, *about)).validated(self.cv)

    def commands(self, steps: Sequence[Step], for_windows: bool = os.name == "nt") -> str:
        """They save under another name than the app's download has, so as not to overwrite that."""
        flags = {"target": self.target, **asdict(self.goal), "weight": self.weight, "ignore": self.ignore}
        flags |= {**asdict(self.file.options), "kinds": self.file.kinds, **self.settings}
        flags["cv"] = None if self.cv == 5 else self.cv
        lines = [["fit", _path(self.file), *arguments(flags), "-o", saved := "repeated.json"]]
        for number, (change, rows) in enumerate(steps, 2):
            scale = ",".join(map(spell, change.scale)) or None
            flags = asdict(change) | {"scale": scale, "refit": None, "recalibrate": None}
            if rows:
                use = "refit" if change.refit else "recalibrate" if change.recalibrate else "data"
                flags |= {use: _path(rows.file), **asdict(rows.file.options)}
            lines.append(["edit", saved, *arguments(flags), "-o", saved := f"repeated{number}.json"])
        quote = quoted_for_cmd if for_windows else shlex.quote
        return "\n".join(" ".join(map(quote, ["ladle", *line])) for line in lines)

    def python(self, fit: Fit, steps: Sequence[Step]) -> str:
        kind, target, model = type(fit.estimator), self.target, fit.model
        usual = kind().get_params(deep=False)
        settings = {n: own for n, own in fit.estimator.get_params(deep=False).items() if own != usual[n]}
        unread = [name for name in self.ignore if name not in fit.table.positions]
        weights = [self.weight] if self.weight else []
        kinds = {**self.file.kinds, **{name: "category" for name in self.ignore if name not in unread}}
        kinds |= dict.fromkeys(weights if model.classes else [target, *weights], "number")
        fitted, weighted = ("X, y, weights", ", sample_weight=weights") if weights else ("X, y", "")
        outcome = [*model.outcome.columns]
        y = repr(outcome if outcome[1:] else target)
        order = ""
        if isinstance(self.file.kinds.get(target), list) and model.classes:  # read_table does not order it
            order = f".astype('category').cat.set_categories({fit.y.cat.categories.tolist()!r}, ordered=True)"

        def read(name: str, file: DataFile, **options: Any) -> Iterator[str]:
            labelled = f"isin({[*model.classes]!r})" if model.classes else "notna()"
            yield f"{name} = read_table({_python_arguments(asdict(file.options) | options, file.name)})"
            yield f"{name} = {name}[{name}[{target!r}].{labelled}]"

        lines = [
            f"from ladle import {kind.__name__}, evaluate, read_table\n",
            *read("table", self.file, kinds=kinds, ignore=unread),
            *(f"table = table[table[{name!r}] > 0]\nweights = table[{name!r}]" for name in weights),
            f"X = table.drop(columns={outcome + weights!r})",
            f"y = table[{y}]{order}",
            f"estimator = {kind.__name__}({_python_arguments(settings)}).fit({fitted})",
            "model = estimator.model_",
        ]
        for change, rows in steps:
            calls = [f"model.replace_rule({old!r}, {new!r}, X, y)" for old, new in change.replace.items()]
            calls += (f"model.remove_rule({name!r}, X, y)" for name in change.remove)
            calls += (f"model.add_rule({text!r}, X, y)" for text in change.add)
            if change.refit:
                calls.append(f"estimator.refit({fitted}, model=model)")
            if change.recalibrate and rows:
                coded = {n: "category" for n in rows.columns if model.kinds.get(n) == "category"}
                lines += read("other", rows.file, kinds=coded)
                calls.append(f"model.recalibrated(other, other[{y}])")
            if change.prevalence is not None:
                calls.append(f"model.recalibrated(prevalence={change.prevalence})")
            if change.scale:
                calls.append(f"model.scaled({', '.join(map(spell, change.scale))}{', X, y' if rows else ''})")
            if change.cut_points is not None:
                calls.append(f"model.with_cut(points={change.cut_points})")
            lines += (f"model = {call}" for call in calls)
        lines += "print(model)", f"print(evaluate(model, X, y, cv={self.cv or 5}{weighted}))"
        return "\n".join(lines)


def _path(file: DataFile) -> str:
    return f"./{file.name}" if file.name.startswith("-") else file.name


def _python_arguments(named: Mapping[str, Any], *positional: Any) -> str:
    given = (f"{name}={value!r}" for name, value in named.items() if value not in (None, {}, [], ()))
    return ", ".join([*map(repr, positional), *given])
