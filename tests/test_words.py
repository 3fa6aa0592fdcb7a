"""A message names each setting in the words of the interface that shows it."""

import ast
import html
import inspect
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest

import ladle
from ladle import LADClassifier, read_table
from ladle.app.words import CONTROLS, screen_word
from ladle.cli import COMMANDS
from ladle.cli.words import RENAMED, STAGE_OF, _flags, command_word
from ladle.errors import FileError, LadleError, Note, check_number, excerpt, setting, worded, wording
from tests.app_server import running
from tests.test_app_guard import ask

SOURCE = Path(ladle.__file__).parent
# The folders and files whose messages are scanned for settings spelled by hand, and the exceptions within them.
# These write commands and code.
NOT_SCANNED = "cli/", "workflows/recipe.py", "workflows/command_line.py", "export/"

TEXT = f"{setting('min_sensitivity')} needs {setting('vote', 'fitted')}."
PLAIN = "min_sensitivity needs vote='fitted'."
# A column of numbers with a few words in it draws a note.
TABLE = "n,y\n" + "".join(f"{cell},{'ab'[at % 2]}\n" for at, cell in enumerate([1, 2, 3, "low", "high"] * 8))


def in_fit(name, value):
    return command_word("fit", name, value)


@pytest.mark.parametrize("message", [Note("setting", TEXT), LadleError(TEXT)])
def test_a_message_keeps_its_template(message):
    copy = pickle.loads(pickle.dumps(message))
    assert (str(copy), copy.template) == (PLAIN, TEXT)
    assert worded(copy, in_fit) == "--min-sensitivity needs --vote fitted."
    assert Note("data", f"No. {copy.template}") == f"No. {PLAIN}"
    assert Note("data", Note("setting", TEXT)).template == TEXT


def test_the_wording_reaches_threads_and_what_workers_send_back():
    sent = pickle.dumps((Note("setting", TEXT), FileError.of("t.csv", LadleError(TEXT, "Advice."))))
    with wording(in_fit), ThreadPoolExecutor(1) as pool:
        note, error = pickle.loads(sent)
        assert note == error.problem == pool.submit(Note, "setting", TEXT).result() == worded(TEXT, in_fit)
        assert str(error) == f"t.csv: {note} Advice."
    assert Note("setting", note) == PLAIN


def test_checks_mark_a_name_and_not_a_phrase():
    for name, shown in {"max_rules": "--max-rules", "The size": "The size"}.items():
        with pytest.raises(LadleError) as caught:
            check_number(name, 0, 1)
        assert worded(caught.value, in_fit).startswith(f"{shown} must be")


@pytest.mark.parametrize("text", [setting("vote"), "\x00vote=", "\x01", "\x00", "\x7f\n{é}\\1"])
def test_users_text_neither_forges_nor_breaks_a_mark(text):
    found = []
    error = FileError.of(text, LadleError(f"{excerpt(text)}{setting('kinds', {text: 'date'})}"))
    shown = worded(error, lambda *reference: found.append(reference) or "")
    assert found == [("kinds", {text: "date"})]
    assert shown.isprintable()
    with pytest.raises(LadleError) as caught:
        LADClassifier(kinds={text: "number"}).fit(pd.DataFrame({text: ["a", "b"]}), [0, 1])
    assert "--vote" not in worded(caught.value, in_fit)


@pytest.mark.parametrize("value", ["{", "[" * 100_000, '{"a": [1]}', "{}"], ids=range(4))
def test_a_damaged_template_is_still_worded(value):
    assert all(worded(f"\x00kinds={value}\x01", word).isprintable() for word in (None, in_fit, screen_word))


@pytest.mark.parametrize(
    ("command", "reference", "expected"),
    [
        ("fit", ["skip_rows", [2, 3]], "--skip-row 2 --skip-row 3"),
        ("predict", ["kinds", {"a b": ["low", "high"]}], "--kinds 'a b=low<high'"),
        ("fit", ["compare", True], "--compare"),
        ("fit", ["slopes", False], "--no-slopes"),
        ("report", ["groups", False], "--no-group"),
        ("monitor", ["recalibrated"], "ladle edit --recalibrate"),
        ("edit", ["with_cut"], "--cut"),
        ("lazy", ["fragment_size"], "--fragment-size"),
        ("fit", ["fragment_size"], "--set binarizer__fragment_size="),
        ("reduct", ["time_limit", 5], "--set time_limit=5"),
    ],
)
def test_the_command_names_its_real_flag(command, reference, expected):
    assert worded(setting(*reference), lambda *named: command_word(command, *named)) == expected


def test_the_tables_of_words_name_what_exists():
    assert {*RENAMED.values()} <= {*_flags("evaluate"), *_flags("edit")}
    stages = {
        "binarizer": [ladle.CutpointBinarizer],
        "patterns": [ladle.MaximumPatterns, ladle.EnumeratedPatterns],
        "support": [ladle.SupportSetSelector],
    }
    assert all(any(name in kind().get_params() for kind in stages[s]) for name, s in STAGE_OF.items())
    pages = "".join(path.read_text(encoding="utf-8") for path in (SOURCE / "app/templates").iterdir())
    # Each label is named once where it is defined, and again by the page that shows it.
    unshown = [name for name in CONTROLS.labels if len(re.findall(rf'"{name}"|labels\.{name}\b', pages)) < 2]
    assert unshown == ["groups"]  # evaluate's name for the control of ``group``


def test_in_python_and_the_command(cli):
    Path("t.csv").write_text(TABLE)
    fit = "fit", "t.csv", "--target", "y", "--cv", 0
    assert "see --missing and --kinds." in cli(*fit).err
    assert "--last-year must be" in cli(*fit, "--last-year", 7, status=2).err
    table = read_table("t.csv")
    assert "see missing and kinds." in str(LADClassifier().fit(table[["n"]], table.y).audit_)
    with pytest.raises(LadleError, match=r"^last_year must be"):
        read_table("t.csv", last_year=7)


def test_the_group_is_not_called_forbidden():
    X = pd.DataFrame({"who": [*"abcdefghij"] * 2, "x": range(20)})
    assert LADClassifier(group="who").fit(X, X.x > 9).audit_.left_out["who"] == "the group"


def test_in_the_app(tmp_path):
    with running(tmp_path) as (_, address):
        place = ask(address, "open?name=t.csv", "POST", TABLE.encode())[2]["Location"]
        while "/jobs/" in place:
            place = ask(address, place)[2].get("Location", place)
        assert "see “Marks of a gap” and “Use as”." in html.unescape(ask(address, place)[1])
        status, page, _ = ask(address, f"{urlsplit(place).path}/reading", "POST", b"last_year=7")
        assert (status, "“Latest possible year” must be" in page) == (400, True)


def _sentences(path):
    """The pieces of text in a file that have a space in them, apart from docstrings and markup."""
    nodes = [*ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield from [node] if " " in node.value and '="' not in node.value else []


def test_no_message_spells_a_setting_by_hand():
    public = [getattr(ladle, name) for name in ladle.__all__]
    classes = [item for item in public if inspect.isclass(item) and not issubclass(item, Exception)]
    functions = [item for item in public if inspect.isfunction(item)]
    names = {name for item in classes + functions for name in inspect.signature(item).parameters}
    names |= {name for command in COMMANDS for name in _flags(command)} | {*RENAMED}
    # A name that is also an English word counts only with a value, or after a word that points to it.
    compound, plain = "|".join(name for name in names if "_" in name), "|".join(names)
    by_hand = re.compile(
        rf"--[a-z]|\b({compound})\b|\b({plain})=|\b(in|for|[Ss]ee) (kinds|monotone|missing|recalibrated)\b"
    )
    found = [
        f"{path.relative_to(SOURCE)}:{node.lineno}: {node.value}"
        for path in sorted(SOURCE.rglob("*.py"))
        if not path.relative_to(SOURCE).as_posix().startswith(NOT_SCANNED)
        for node in _sentences(path)
        if by_hand.search(node.value)
    ]
    assert found == []
