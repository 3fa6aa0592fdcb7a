"""The learners compared, and how the size of each one's model is counted."""

from collections.abc import Callable
from dataclasses import dataclass

from sklearn.ensemble import RandomForestClassifier

from benchmarks.tables import prepared
from ladle import LADClassifier


@dataclass(frozen=True)
class Learner:
    make: Callable[[], object]
    size: Callable[[object], tuple[int, int]] | None = None  # rules and conditions
    two_classes_only: bool = False


def forest():
    return prepared(RandomForestClassifier(300, random_state=0))


def lightgbm(threads=1):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=threads, verbose=-1, random_state=0)


def ladle_size(fitted):
    return len(fitted.model_.rules), fitted.model_.n_conditions


LEARNERS = {
    "Ladle": Learner(LADClassifier, ladle_size),
    "forest": Learner(forest),
    "LightGBM": Learner(lambda: prepared(lightgbm())),
}
