"""The app's screens for rules and cases, in Chromium, against what Python gives."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ladle
from ladle import LADClassifier, LazyRuleClassifier, RuleRegressor
from ladle.app.words import screen_word
from tests.app_server import Person
from tests.samples import clinic
from tests.test_app import X, address, clf, person, saved, y  # noqa: F401

# ruff: noqa: F811

RULES = "Next: see the evidence"
EDITOR = "If all of these hold"
# A parameter, a flag, a setting with its value, a Python literal, or the library's word for a column left out.
PYTHON = re.compile(
    r"[a-z]_+[a-z]|--[a-z]|[a-z]=\D|[\x00\x01]|\b(True|False|None|kinds|forbid\w*|recalibrated)\b"
)


def opened(person, model):
    model.save(person.folder / "mine.json")
    person.open("mine.json", None, RULES)


def second_tab(person):
    other = Person(person.page.context.new_page(), person.address, person.folder)
    other.page.goto(person.page.url)
    other.settled()
    return other


def value(person, label):
    person.settled()
    return person.page.get_by_label(label, exact=True).last.input_value()


def test_an_edit_that_is_cancelled_or_in_another_tab_is_not_saved(person, clf):
    opened(person, model := clf.model_)
    rule = next(rule for rule in model.rules if rule.columns == ["marker"])
    person.press(f"Change {rule.name}", EDITOR)
    person.type("Value", 4.5)
    person.page.reload()
    assert (value(person, "Value"), value(second_tab(person), "Value")) == (
        "4.5",
        str(rule.conditions[0].low),
    )
    person.press("Cancel", RULES)
    person.press(f"Change {rule.name}", EDITOR)
    person.type("Points", 9)
    person.press("Save the rule", "Last change")
    assert saved(person) == model.replace_rule(rule.name, f"{rule.premise} -> sick +9")


@pytest.mark.parametrize("is_lenders", [False, True])
def test_points_have_the_cards_signs_everywhere(person, clf, is_lenders):
    model = clf.model_.scaled(600, 50, 20) if is_lenders else clf.model_
    opened(person, model)
    card = [*map(int, person.column("#card .effect"))]
    assert model.to_frame().points.tolist() == card
    rule = model.rules[at := card.index(min(card))]
    person.press(f"Change {rule.name}", EDITOR)
    assert int(value(person, "Points")) == card[at] < 0
    person.type("Points", -25)
    person.press("Save the rule", "Last change")
    assert person.column("#card .effect")[at] == "-25"
    assert re.findall(r"-> \w+ (\S\d+)", person.text("form:has-text('Last change')")) == [
        str(card[at]),
        "-25",
    ]
    change = saved(person).points(X) - model.points(X)
    assert (change == (-25 - card[at]) * model.fires(X)[:, at]).all()


def test_the_frame_counts_the_class_that_it_names(clf):
    frame, fires = clf.model_.to_frame(), clf.model_.fires(X)
    assert set(frame.then) == {"sick"}
    assert frame.own.tolist() == [(y[rows] == "sick").sum() for rows in fires.T]


def test_every_category_of_enough_people_is_offered(person):
    cities = [f"city {n:02}" for n in range(37)]
    table = pd.DataFrame({"city": [*cities * 8, "hamlet"], "age": np.arange(297) * 7 % 60 + 20})
    table["outcome"] = np.where(table.age >= 50, "sick", "well")
    model = LADClassifier(pos_label="sick", kinds={"city": "category"}, group=False)
    model = model.fit(table[["city", "age"]], table.outcome).model_
    with pytest.warns(ladle.LadleWarning, match="unchecked"):
        opened(person, model.add_rule("city = city 03 -> sick +4"))
    person.go("Evidence")
    person.give("t.csv", table, "AUC")
    person.go("Rules")
    person.press("Add a rule", EDITOR)
    person.pick("Column", "city")
    assert [text.strip() for text in person.column(".ticks label")] == cities
    person.page.get_by_label("city 20").check()
    person.press("Save the rule", "Last change: added")
    model = saved(person)
    assert model.fires(table)[:, -1].tolist() == (table.city == "city 20").tolist()
    assert model.column["city"].categories == ("city 03", "city 20")


def test_a_falling_slope_is_added_and_shown_again(person, clf):
    opened(person, clf.model_)
    person.press("Add a rule", EDITOR)
    person.pick("Column", "age")
    person.pick("Test", "counts in steps down")
    for label, typed in {"Each step of": 10, "From": 20, "Down to": 50, "Points": 3}.items():
        person.type(label, typed)
    person.press("Save the rule", "'down to' a lower")
    person.type("From", 80)
    person.press("Save the rule", "Last change: added")
    model = clf.model_.add_rule("each 10 of age from 80 down to 50 -> sick +3")
    person.press(f"Change {model.rules[-1].name}", EDITOR)
    assert [value(person, label) for label in ("From", "Down to")] == ["80", "50"]
    assert saved(person) == model


def test_a_case_has_true_hints_and_a_sum_and_belongs_to_its_tab(person):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"pool": rng.integers(0, 2, 200), "acres": rng.choice([0, 0, 0, 3, 8], 200)})
    price = pd.Series(1_000_000 + 1_200_000 * table.pool + 500_000 * (table.acres > 0), name="price")
    opened(person, model := RuleRegressor().fit(table, price).model_)
    person.go("A case")
    assert person.column("select option") == ["(not known)", "0", "1"]
    assert "When not 0, often 3 to 8" in person.text("#needed")
    person.pick("pool", "1")
    person.type("acres", "1e")
    person.sees("'1e' is not a number")
    person.type("acres", 0)
    answer = model.predict({"pool": 1, "acres": 0})[0]
    assert person.text("#figure") == f"{answer:,.0f}"
    *terms, total = re.findall(r"(?:[+-] )?\d[\d,]*", person.text("#sum"))
    assert sum(int(re.sub("[ ,]", "", term)) for term in terms) == answer > 2e6
    assert total == person.text("#figure")

    other = second_tab(person)
    assert value(other, "acres") == ""
    other.type("acres", 8)
    person.go("Rules")
    person.go("A case")
    assert (value(person, "acres"), person.text("#figure")) == ("0", total)
    assert "acres" not in person.page.url


def test_a_cases_answer_counts_its_exposure(person):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(20, 80, 300), "years": rng.integers(1, 5, 300)})
    claims = rng.poisson(table.years * np.where(table.age > 50, 3, 1))
    opened(person, model := RuleRegressor(loss="poisson", exposure="years").fit(table, claims).model_)
    person.go("A case")
    person.type("age", 70)
    person.type("years", 4)
    assert float(person.text("#figure")) == pytest.approx(model.predict({"age": 70, "years": 4})[0], 1e-5)
    assert person.text("#sum").endswith(person.text("#figure"))


def test_the_lazy_classifier_answers_a_case(person):
    table = X.assign(weight=np.random.default_rng(1).integers(50, 100, len(X)), outcome=y)
    person.fit(table)
    person.go("A case")
    person.type("age", 70)
    person.pick("smoker", "yes")
    person.page.get_by_label("Also ask the lazy classifier").check()
    person.type("weight", 61)
    assert person.column("#further label") == ["weight"]
    features = table.drop(columns="outcome")
    row = dict.fromkeys(features) | {"age": 70, "smoker": "yes", "weight": 61}
    (why,) = LazyRuleClassifier().fit(features, table.outcome).explain(row)
    assert person.text("#lazy-answer") == why.prediction
    assert [line.split(" →")[0] for line in person.column("#lazy-rules li")] == [r.premise for r in why.rules]


def test_an_alternative_is_taken_and_the_points_are_fitted_again(person):
    features = X.assign(assay=(X.marker * 10 + np.random.default_rng(0).normal(0, 3, len(X))).round())
    person.fit(features.assign(outcome=y))
    estimator = LADClassifier(pos_label="sick").fit(features, y)
    name = next(rule.name for rule in estimator.model_.rules if rule.columns == ["marker"])
    found = estimator.model_.alternatives(name, features, y)
    person.press(f"Show me alternatives to {name}", "No rule in its place")
    assert person.column("#alternatives tbody td:nth-child(2)")[:-1] == [own.rule.premise for own in found]
    costs = [float(text.split()[0]) for text in person.column(".cost")]
    assert costs == pytest.approx([*(own.cost.value for own in found), found.removal.value], abs=5e-4)
    person.press("Take this one", f"Last change: changed {name}")
    replaced = estimator.model_.replace_rule(name, found[0].rule, features, y)
    assert saved(person) == estimator.refit(features, y, model=replaced)


def test_the_card_by_column_is_pythons(person, clf):
    opened(person, model := clf.model_)
    person.press("See it by column", "one line from each table")
    frame = model.by_column()
    assert person.column(".bins td:nth-child(1)") == [*frame.index.get_level_values("bin")]
    assert [*map(int, person.column(".bins td:nth-child(2)"))] == frame.points.tolist()
    assert person.column("#others td:nth-child(2)") == [r.premise for r in model.rules if r.columns[1:]]
    assert person.page.locator("main img").evaluate("image => image.naturalWidth") > 0


def pages(person, paper="A4"):
    return len(re.findall(rb"/Type\s*/Page\b", person.page.pdf(format=paper)))


def test_the_card_is_readable_on_a_phone_and_prints_on_one_page(person, clf):
    model = clf.model_
    for age in range(30, 66):
        model = model.add_rule(f"age >= {age} and marker < 3 and smoker = yes -> sick +1")
    opened(person, model)
    person.page.set_viewport_size({"width": 390, "height": 800})
    assert person.page.locator("#card td:nth-child(2)").last.bounding_box()["width"] > 250
    assert person.page.evaluate("document.documentElement.scrollWidth") <= 390
    person.press("A card to print", "This case")
    assert person.column("#printout tbody td:nth-child(2):not(.n)") == [rule.premise for rule in model.rules]
    assert (len(model.rules), pages(person), pages(person, "Letter")) == (40, 1, 1)
    person.page.emulate_media(media="print")
    person.page.set_viewport_size({"width": 672, "height": 1000})  # A4 within its margins
    assert person.page.locator("#printout").evaluate("card => card.scrollWidth <= card.clientWidth")


def test_a_pocket_card_prints_every_total(person):
    opened(person, model := LADClassifier(pos_label="sick", max_points=3).fit(X, y).model_)
    person.press("A card to print", "look up the total")
    totals = [cell for cell in person.column(".legend tr:nth-child(odd) td") if cell]
    assert set(model.points(X)) <= set(map(int, totals))
    assert pages(person) == 1


def named_settings():
    """Each setting that any note or error in the source names, with its value if that is written out."""
    for path in Path(ladle.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            function = getattr(getattr(call, "func", None), "id", "")
            if function in ("setting", "check_number", "check_choice"):
                name, *given = (own.value if isinstance(own, ast.Constant) else None for own in call.args)
                if name and name.isidentifier():
                    yield name, given[0] if given and function == "setting" else None


def test_no_note_or_error_speaks_python(person):
    named = set(named_settings())
    assert {"kinds", "missing", "min_sensitivity", "recalibrated"} <= {name for name, _ in named}
    assert [word for word in (screen_word(*own) for own in named) if PYTHON.search(word)] == []

    def reads_plainly(text):
        person.sees(text)
        lines = person.page.locator("main, #alert").all_text_contents()
        assert [line for line in "\n".join(lines).splitlines() if PYTHON.search(line)] == []

    # These columns draw notes on reading, on ids, on codes for gaps, on a leak and on a column left out.
    table = X.assign(
        code=[f"P{n // 2:04}" for n in range(300)],
        dose=[1, 2, 3, "low", "high"] * 60,
        height=np.where(np.arange(300) % 9, 150 + np.arange(300) % 40, -999),
        outcome=y,
    )
    person.open("t.csv", table)
    reads_plainly("mostly numbers")
    person.pick("code", "The person's id")
    person.go("Fit")
    person.press("Find the rules", RULES)
    reads_plainly("What Ladle noticed")
    assert "code was left out: it is the person's id" in person.page.locator("main").text_content()
    person.press("Add a rule", EDITOR)
    person.press("Save the rule")
    reads_plainly("Pick a column")
    person.go("Evidence")
    reads_plainly("AUC")
    person.go("A case")
    person.type("age", "old")
    reads_plainly("is not a number")
    later = table.assign(outcome=np.where(clinic(seed=3)[0].age > 30, "sick", "well"))
    person.give("later.csv", later, "300 rows of later.csv")
    reads_plainly("no longer calibrated")

    # A saved model's notes were made in Python's words.
    model = LADClassifier(pos_label="sick", min_sensitivity=0.9, forbid=["seen"]).fit(X, y).model_
    opened(person, model.remove_rule("R1"))
    reads_plainly("chosen before the edit")
    person.press("A card to print")
    reads_plainly("This case")
