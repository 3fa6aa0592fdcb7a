"""The public tables that the benchmarks use, and what is the target or left out in each."""

from pathlib import Path

import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from ladle import read_table

TWO_CLASSES = [
    *("bcw", "breast_ljubljana", "credit", "german", "heart", "hepatitis", "horse_colic", "ionosphere"),
    *("pima", "spambase", "tictactoe", "voting", "wdbc", "titanic", "mi_complications"),
]
MORE_CLASSES = ["car", "glass", "wine", "zoo", "ecoli", "nursery", "satimage", "pendigits"]

OUTCOMES = [
    *("FIBR_PREDS", "PREDS_TAH", "JELUD_TAH", "FIBR_JELUD", "A_V_BLOK", "OTEK_LANC"),
    *("RAZRIV", "DRESSLER", "ZSN", "REC_IM", "P_IM_STEN", "LET_IS"),
]
LATER_DAYS = [f"{name}_{day}_n" for name in ("R_AB", "NA_R", "NOT_NA") for day in (2, 3)]
TARGETS = {
    "titanic": "Survived",
    "mi_complications": "FIBR_PREDS",
    "bridges": "t_or_d",
    "solar_flare": "c_flares",
}
LEFT_OUT = {
    "titanic": ["PassengerId", "Name", "Ticket", "Cabin"],
    "mi_complications": ["ID", *OUTCOMES, *LATER_DAYS],
    "solar_flare": ["m_flares", "x_flares"],
}


def load(folder: Path, name: str, target: str | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """A table's features and labels. The target is the last column unless ``TARGETS`` says otherwise."""
    table = read_table(next(folder.glob(f"{name}.csv*")))
    target = target or TARGETS.get(name, table.columns[-1])
    table = table[table[target].notna()].reset_index(drop=True)
    return table.drop(columns=list({target, *LEFT_OUT.get(name, [])})), table[target]


def prepared(*steps):
    """A peer behind the preparation that it needs: median-filled numbers and one-hot categories."""
    numbers, others = (
        make_column_selector(dtype_include="number"),
        make_column_selector(dtype_exclude="number"),
    )
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = ColumnTransformer(
        [("numbers", SimpleImputer(strategy="median"), numbers), ("others", encoder, others)]
    )
    return make_pipeline(columns, *steps)
