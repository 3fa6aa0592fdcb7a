import numpy as np
import pytest
from matplotlib.figure import Figure

from ladle import LADClassifier, LadleError, ParetoPatterns, read_table
from ladle.context.config import FitConfig
from ladle.kernels import nsga
from ladle.lad.generator import Search, random_state
from ladle.report.coverage import coverage, front
from tests.bit_problems import Naive, subsets
from tests.samples import clinic


def dominates(a, b):
    return a != b and a[0] >= b[0] and a[1] <= b[1]


def algorithm_1(points):
    """The paper's fast non-dominated sort."""
    beaten = [[j for j, b in enumerate(points) if dominates(a, b)] for a in points]
    above = [sum(dominates(b, a) for b in points) for a in points]
    ranks, current, rank = {}, [i for i, count in enumerate(above) if not count], 0
    while current:
        following = []
        for i in current:
            ranks[i] = rank
            for j in beaten[i]:
                above[j] -= 1
                following += [j] * int(above[j] == 0)
        current, rank = following, rank + 1
    return [ranks[i] for i in range(len(points))]


@pytest.mark.parametrize("seed", range(20))
def test_fronts_equal_algorithm_1(seed):
    p, n = np.random.default_rng(seed).integers(0, 3 + seed, (2, 1 + 9 * seed)).astype(float)
    points = list(zip(p, n, strict=True))
    fronts, repeats = nsga.sort_fronts(p, n, np.zeros(len(p)))
    assert fronts.tolist() == algorithm_1(points)
    assert (~repeats).sum() == len(set(points))
    assert {points[i] for i in front(p, n)} == {points[i] for i in np.flatnonzero(fronts == 0)}


@pytest.mark.parametrize("seed", range(4))
def test_a_generous_run_finds_the_true_front(seed):
    naive = Naive(seed)
    problems = Search(naive.context, FitConfig()).problems
    for row in range(0, len(naive.context), 4):
        label, literals = naive.base(row)
        points = {naive.counts(label, chosen)[:2] for chosen in [(), *subsets(literals)]}
        expected = {a for a in points if not any(dominates(b, a) for b in points)} - {
            naive.counts(label, ())[:2]
        }
        plan = nsga.Evolution(60, 60, 100, 0.3, 0.15, False)
        found = nsga.evolve(problems[label], literals, plan, random_state(seed, row))
        assert {naive.counts(label, chosen[chosen >= 0])[:2] for chosen in found} == expected


@pytest.mark.parametrize("rate", [0, 0.02, 0.5, 1])
def test_genes_flip_at_their_rate(rate):
    genomes, state = np.zeros((2000, 2), np.uint64), np.zeros(1, np.uint64)
    for genome in genomes:
        nsga.flip_genes(genome, 70, rate, state)
    flips = np.unpackbits(genomes.view(np.uint8), axis=1, bitorder="little").mean(axis=0)
    assert flips[:70] == pytest.approx(rate, abs=0.05)
    assert flips[:70].mean() == pytest.approx(rate, abs=0.004)
    assert not flips[70:].any()


def test_settings_by_class():
    def sizes(**settings):
        clf = LADClassifier(patterns=ParetoPatterns(**settings), vote="simple", select=None).fit(*clinic())
        return clf.model_.to_frame().groupby("then").bases.sum()

    even, uneven = sizes(), sizes(population={"sick": 2, "well": 20})
    assert uneven.sick < even.sick / 2
    assert uneven.well == even.well
    with pytest.raises(LadleError, match="generations needs a value for class 'well'"):
        sizes(generations={"sick": 3})


def test_a_high_initial_probability_gives_one_row_patterns(public):
    table = read_table(public / "tables" / "bcw.csv")
    train, test = table[::2], table[1::2]
    models = [
        LADClassifier(
            patterns=ParetoPatterns(init_probability=p, mutation_rate=0.05),
            binarizer="boundaries",
            vote="simple",
            select=None,
            min_rows=1,
        )
        .fit(train.drop(columns="class"), train["class"])
        .model_
        for p in (0.5, 0.1)
    ]
    high, low = ((model.to_frame().own == 1).mean() for model in models)
    assert high > 5 * low
    assert (~models[0].covered(test)).sum() > 5 + (~models[1].covered(test)).sum()


def test_plot_coverage():
    X, y = clinic()
    model = LADClassifier(patterns="pareto", vote="simple").fit(X, y.replace("sick", "$ick$^")).model_
    frame = model.to_frame()
    assert np.array_equal(coverage(model, X, y.replace("sick", "$ick$^")), [frame.own, frame.opposite])
    ax = model.plot_coverage(ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    drawn = np.vstack([points.get_offsets() for points in ax.collections])
    assert sorted(drawn.tolist()) == sorted(frame[["own", "opposite"]].to_numpy().tolist())
    assert len(ax.lines) == 2
