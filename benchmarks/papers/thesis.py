"""The thesis's balanced ensemble on five complications of infarction."""

from benchmarks.papers.folds import fewer, validate
from benchmarks.tables import load
from benchmarks.timing import show
from ladle import BalancedEnsembleClassifier, LADClassifier, MaximumPatterns

COMPLICATIONS = ["FIBR_JELUD", "FIBR_PREDS", "OTEK_LANC", "RAZRIV", "LET_IS"]
PATTERNS = {
    "pure": MaximumPatterns("coverage", max_impurity=0),
    "partial": MaximumPatterns("coverage", max_impurity=0.2),
    "grown": MaximumPatterns("coverage", max_impurity=0.2, growth="useful"),
    "diverse": MaximumPatterns("diverse", max_impurity=0.2),
}


def accuracy(folder, repeats):
    rows = []
    for target in COMPLICATIONS:
        X, y = load(folder / "tables", "mi_complications", target)
        members = [
            LADClassifier(patterns=p, vote="simple", select=None, min_rows=1) for p in PATTERNS.values()
        ]
        results = [
            validate(BalancedEnsembleClassifier(member), X, y > 0, fewer(repeats)) for member in members
        ]
        rows.append(
            [target, int((y > 0).sum()), *(f"{r.recall(True):.2f} / {r.recall(False):.2f}" for r in results)]
        )
    show("Balanced ensembles: sensitivity / specificity", ["complication", "cases", *PATTERNS], rows)
