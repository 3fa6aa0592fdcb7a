"""The examples in the README and the manual run, in order, and what they show is what Ladle prints."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import ladle

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These two show settings in outline, and commands that take minutes.
MEASURED = ("papers.md", "benchmarks.md")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def is_excerpt(shown, printed):
    """Whether ``shown`` is a run of whole lines of ``printed``. A line of ``...`` stands for omitted lines."""
    lines = [r"(?:.*\n)+" if line == "..." else re.escape(line) + r" *\n" for line in shown.splitlines()]
    return re.search("^" + "".join(lines), printed, re.MULTILINE) is not None


def output_of(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name not in MEASURED and {"sh", "python", "text"} & dict(blocks(p)).keys()],
    ids=lambda page: page.name,
)
def test_examples(page, cli, capsys):
    """Each text block is output of the sh or python block before it. A page's python blocks share their names."""
    names, printed = {}, ""
    for language, code in blocks(page):
        if language == "text":
            assert is_excerpt(code, printed), f"The page shows:\n{code}\nThe example prints:\n{printed}"
        elif language == "sh":
            printed = ""
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                printed += cli(*arguments).out if program == "ladle" else output_of("bash", "-ec", line)
        elif language == "python" and page.name == "contributing.md":
            # It defines an outcome, which would stay on offer to every later test in this process.
            printed = output_of(sys.executable, "-c", code)
        elif language == "python":
            capsys.readouterr()
            exec(code, names)
            printed = capsys.readouterr().out


@pytest.mark.parametrize(
    ("shown", "expected"),
    [("b 2\nc 3\n", True), ("a 1\n...\nc 3\n", True), ("a 1\nc 3\n", False), ("2\n", False), ("b\n", False)],
)
def test_an_excerpt_is_whole_lines_with_its_omissions_marked(shown, expected):
    assert is_excerpt(shown, "a 1\nb 2\nc 3\n") == expected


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
