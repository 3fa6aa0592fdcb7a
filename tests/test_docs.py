"""The examples in the README and the manual run, in order, and what they show is what Ladle prints."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ladle

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These two show settings in outline, and commands that take minutes.
MEASURED = ("papers.md", "benchmarks.md")
# On these, each text block is output of the example before it.
WITH_OUTPUT = ("README.md", "deployment.md", "learners.md", "outcomes.md", "scale.md", "structures.md")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name not in MEASURED and {"sh", "python"} & dict(blocks(p)).keys()],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, code in blocks(page):
        if language == "text" and page.name in WITH_OUTPUT:
            assert code in printed
        elif language in ("sh", "python"):
            command = ["bash", "-e", "-c", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stderr
            printed = done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize(
    "name", [name for name in ladle.__all__ if isinstance(getattr(ladle, name), type)] + ["concepts"]
)
def test_each_public_class_has_an_example_that_runs(name):
    public = getattr(ladle, name)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {name: public}, name, None, None)
    result = doctest.DocTestRunner().run(example)
    assert (result.failed, result.attempted > 0) == (0, True)
