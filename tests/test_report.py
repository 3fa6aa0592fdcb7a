"""The report: what it holds, what it must not, and its form in a real browser."""

import hashlib
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladle import LADClassifier, write_report
from ladle.table.cells import spell
from tests.random_models import random_model, random_rows
from tests.samples import clinic, clinic_table


@pytest.fixture
def opened(browser):
    """Open a file. Any error, dialog or request from the page fails the test."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or trouble.append(asked.url))
    yield lambda path: (page.goto(path.as_uri()), page)[1]
    page.close()
    assert trouble == []


def type_in(page, model, row):
    names = [name for name, _ in model.evaluator.subjects]
    assert page.locator("#case label").all_text_contents() == names
    for at, name in enumerate(names):
        column, field, cell = model.column[name], page.locator(f"#field-{at}"), row[name]
        if column.is_coded:
            code = column.read_one(cell)
            field.select_option("" if code < 0 else str(code))
        elif pd.isna(cell):
            field.fill("")
        elif column.kind == "date":
            has_times = field.get_attribute("type") != "date"
            field.fill(cell.isoformat().removesuffix(":00") if has_times else cell.date().isoformat())
        else:
            field.fill(repr(cell))


@pytest.mark.parametrize(
    ("seed", "vote"),
    [
        (2, "fitted"),
        (3, "fitted"),
        (4, "fitted"),
        (6, "simple"),
        (1, "weighted"),
        (2, "first"),
        (3, "majority of fitted"),
        (2, "majority of first"),
    ],
)
def test_the_form_gives_the_models_answers_and_hostile_names_stay_text(opened, tmp_path, seed, vote):
    model = random_model(seed, vote)
    rows, table = random_rows(model, seed)
    write_report(model, table, np.resize(model.classes_, len(table)), tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    assert page.locator("h1 bdi").text_content() == model.target
    assert page.locator("script").count() == 2
    typeable = [row for row in rows if not {math.inf, -math.inf} & set(row.values())][:10]
    for row, why in zip(typeable, model.explain(pd.DataFrame(typeable)), strict=True):
        type_in(page, model, row)
        assert page.locator("#prediction").text_content() == spell(why.prediction)
        assert (
            tuple(text.split(":")[0] for text in page.locator("#fired li").all_text_contents()) == why.names
        )
        scores = [float(text) for text in page.locator("[id^=score-]").all_text_contents()]
        assert scores == pytest.approx(np.ravel(model.points(pd.DataFrame([row]))), abs=1e-6)
        shown = [float(text[:-1]) for text in page.locator("[id^=chance-]").all_text_contents()]
        assert shown == pytest.approx([100 * p for p in why.probabilities.values()], abs=0.051)


def test_a_fitted_report_draws_its_charts_and_fits_a_phone(opened, tmp_path):
    X, y = clinic()
    model = LADClassifier().fit(X, y).model_
    write_report(model, X, y, tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth > 0).length") == 7
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for row, expected in zip(X.head(6).to_dict("records"), model.predict(X.head(6)), strict=True):
        type_in(page, model, row)
        assert page.locator("#prediction").text_content() == expected


def test_it_holds_no_row_and_says_where_its_figures_come_from(cli):
    table = clinic_table(n=200)
    table["marker"] += np.random.default_rng(0).random(200) / 1000
    table = table.assign(name=[f"Zyx Wvu {n}" for n in range(200)], patient_id=np.arange(200) + 7_654_000)
    table.to_csv("clinic.csv", index=False)
    cli("fit", "clinic.csv", "--target", "outcome", "-o", "model.json", "--report", "fit.html")
    cli("report", "model.json", "clinic.csv", "-o", "same.html", "--compare", "--cv", 2)
    clinic_table(seed=1).to_csv("new.csv", index=False)
    cli("report", "model.json", "new.csv", "-o", "new.html")
    cli("edit", "model.json", "--remove", "R1", "-o", "edited.json")
    cli("report", "edited.json", "clinic.csv", "-o", "edited.html")
    pages = {name: Path(f"{name}.html").read_text("utf-8") for name in ("fit", "same", "new", "edited")}
    for page in pages.values():
        words = re.sub(r'"data:[^"]*"', "", page)
        assert not any(cell in words for cell in ["Zyx", "7654", *map(str, table.marker.dropna())])
        assert "://" not in words
    digest = hashlib.sha256(Path("model.json").read_bytes()).hexdigest()
    assert all(digest in pages[name] for name in ("fit", "same", "new"))
    assert all("Figures are cross-validated" in pages[name] for name in ("fit", "same"))
    assert "random forest" in pages["same"]
    assert "not its training table" in pages["new"]
    assert "TRAINING rows" in pages["edited"]
    assert "removed" in pages["edited"]


@pytest.mark.parametrize(
    "settings",
    [
        {"patterns": "pareto", "vote": "simple"},
        {"patterns": "sequential", "vote": "first"},
        {"forbid": ["age", "marker", "job", "seen", "smoker"]},
    ],
)
def test_other_votes_and_no_rules(tmp_path, settings):
    X, y = clinic(120, classes=3)
    model = LADClassifier(**settings).fit(X, y).model_
    assert write_report(model, X, y, tmp_path / "report.html").basis == "cross-validation"
    assert (tmp_path / "report.html").read_text("utf-8").count("<tr><th>R") == len(model.rules) + 1
