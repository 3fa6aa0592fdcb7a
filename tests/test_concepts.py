import json
import xml.etree.ElementTree as ET
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladle import LadleError, concepts, read_context
from tests.bit_problems import subsets


def brute_force(crosses):
    extents = {
        tuple(np.flatnonzero(crosses[:, list(some)].all(axis=1)))
        for some in [(), *subsets(range(crosses.shape[1]))]
    }
    return {(extent, tuple(np.flatnonzero(crosses[list(extent)].all(axis=0)))) for extent in extents}


@pytest.mark.parametrize("seed", range(20))
def test_concepts_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    crosses = rng.random((rng.choice([0, 1, 6, 70, 130]), seed % 9)) < rng.uniform(0.2, 0.95)
    expected = brute_force(crosses)
    assert sorted(map(tuple, concepts(crosses))) == sorted(expected)
    bounded = {(extent, intent) for extent, intent in expected if len(intent) <= 3 and len(extent) >= 2}
    assert sorted(map(tuple, concepts(crosses, max_intent=3, min_support=2))) == sorted(bounded)
    assert sorted((intent, extent) for extent, intent in concepts(crosses.T)) == sorted(expected)


def test_concepts_come_lazily_and_resume():
    assert len(list(islice(concepts(~np.eye(60, dtype=bool)), 10))) == 10  # of 2**60
    assert len({concept.intent for concept in concepts(~np.eye(13, dtype=bool))}) == 2**13


@pytest.mark.parametrize(("name", "count"), [("live_in_water", 19), ("tea_ladies", 65)])
def test_the_samples(public, cli, name, count):
    listed = json.loads(cli("concepts", public / "formats" / f"{name}.cxt", "--json", "--svg", "l.svg").out)
    assert len(listed) == len(ET.parse("l.svg").findall("{*}circle")) == count


EXPECTED = pd.DataFrame([[True, False], [True, True]], ["<cod>", "frog"], ["swims", "walks"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cxt", "B\n\n2\n2\n\n<cod>\nfrog\nswims\nwalks\nX.\nXX\n"),
        ("a.CXT", "\ufeffB\r\nponds\r\n2\r\n2\r\n<cod> \r\nfrog\r\nswims\r\nwalks\r\nx.\r\nxx\r\n\r\n"),
        ("a.csv", ",swims,walks\n<cod>,X,\nfrog,x,X\n"),
        ("a.csv", "animal;swims;walks\n<cod>;1;0\nfrog;1;1\n"),
    ],
)
def test_formats(cli, name, text):
    Path(name).write_bytes(text.encode())
    assert read_context(name).equals(EXPECTED)
    assert cli("concepts", name, "--svg", "l.svg").out == '{"<cod>", frog}  {swims}\n{frog}  {swims, walks}\n'
    assert [text.text for text in ET.parse("l.svg").findall("{*}text")] == ["swims", "<cod>", "walks", "frog"]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.cxt", "", "starts with B"),
        ("a.cxt", "B\n\n2\n1\n\na\nb\nm\nX\n", "declares 2"),
        ("a.cxt", "B\n\n1\n1\n\na\nm\n?\n", "object 'a'"),
        ("a.csv", ",m\na,maybe\n", "row 2"),
    ],
)
def test_bad_files(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(LadleError, match=words):
        read_context(tmp_path / name)
