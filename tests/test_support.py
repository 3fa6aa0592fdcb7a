import numpy as np
import pandas as pd
import pytest

from ladle import CutpointBinarizer, SupportSetSelector
from ladle.context.literals import pack
from ladle.kernels.pairs import count_unmet


def random_pairs(seed):
    """Three classes of rows with gaps, over several words each way, and where each pair of rows differs."""
    rng = np.random.default_rng(seed)
    cells = rng.choice([1, -1, 0], (150, 70), p=[0.1, 0.8, 0.1])
    cells[:64, :20], cells[64:128, :20] = 1, -1  # whole words that agree, and differ from each other
    starts = np.repeat([0, 64, 101], [64, 37, 49])
    differ = (cells[:, None] * cells < 0) & (np.arange(150) < starts[:, None])[:, :, None]
    return cells > 0, cells < 0, starts, differ, rng.permutation(70)[: 15 * seed]


@pytest.mark.parametrize("separation", [1, 2, 3, 4, 5, 9, 10**6])
@pytest.mark.parametrize("seed", range(4))
def test_unmet_pairs_are_counted_as_by_brute_force(seed, separation):
    true, false, starts, differ, chosen = random_pairs(seed)
    rows = np.arange(0, 150, 2)
    unmet = ((differ[:, :, chosen].sum(axis=2) < separation) & (np.arange(150) < starts[:, None]))[rows]
    bits = pack(true.T).T.copy(), pack(false.T).T.copy()
    words = np.split(np.arange(150), [64, 128])
    shared = np.array(
        [
            [pack(np.append(side[word][:, chosen].all(axis=0), False))[0] for side in (true, false)]
            for word in words
        ]
    )
    by_feature, by_row = count_unmet(*bits, starts, rows, chosen, separation, shared)
    assert by_feature.tolist() == differ[rows][unmet].sum(axis=0).tolist()
    assert by_row.tolist() == unmet.sum(axis=1).tolist()


@pytest.mark.parametrize("method", ["greedy", "importance"])
@pytest.mark.parametrize("separation", [1, 2, 5])
def test_a_support_set_separates_with_no_feature_to_spare(method, separation):
    rng = np.random.default_rng(separation)
    X = pd.DataFrame(rng.normal(size=(200, 5)).round(1), columns=list("abcde"))
    X, y = X.mask(rng.random(X.shape) < 0.15), rng.integers(0, 3, 200)
    binarizer = CutpointBinarizer().fit(X)
    known = np.column_stack([X[condition.column].notna() for condition in binarizer.conditions_])
    signs = (2 * binarizer.transform(X).astype(int) - 1) * known
    differ = (signs[:, None] * signs < 0)[y[:, None] < y]

    selector = SupportSetSelector(method, separation).fit(X, y)
    kept = differ[:, np.isin(binarizer.get_feature_names_out(), selector.get_feature_names_out())]
    slack = kept.sum(axis=1) - np.minimum(differ.sum(axis=1), separation)
    assert slack.min() == 0
    assert kept[slack == 0].any(axis=0).all()
    assert selector.inseparable_pairs_ == (differ.sum(axis=1) < separation).sum()
    assert SupportSetSelector(method, separation).fit(X[::-1], y[::-1]).conditions_ == selector.conditions_
