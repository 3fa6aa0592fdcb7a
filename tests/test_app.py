"""Each task of the app, in Chromium and through the real server, against what Python gives."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from ladle import LADClassifier, RuleRegressor, RuleSurvival, evaluate, load, monitor, read_table
from tests.app_server import Person, running
from tests.random_models import HOSTILE
from tests.samples import clinic, clinic_table
from tests.test_slopes import loans

X, y = clinic()
y = y.rename("outcome")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running(tmp_path_factory.mktemp("uploads")) as (_, printed):
        yield printed


@pytest.fixture
def person(browser, address, tmp_path):
    """Any error or dialog in a page, breach of its policy, or request elsewhere fails the test."""
    context, trouble = browser.new_context(), []
    page = context.new_page()
    page.on("console", lambda said: "status of 400" in said.text or trouble.append(said.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url.startswith((address, "data:")) or trouble.append(asked.url))
    yield Person(page, address, tmp_path)
    context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def clf():
    return LADClassifier(pos_label="sick").fit(X, y)


def saved(person):
    person.go("Keep")
    return load(person.download("Download the model"))


def repeated(person, cli):
    """The models that the page's commands and its Python give."""
    for line in person.text("#command").splitlines():
        cli(*(arguments := shlex.split(line)[1:]))
    exec(person.text("#python"), names := {})
    return load(arguments[-1]), names["model"]


def test_the_demo_by_keyboard_alone(person):
    def enter(name, then):
        for _ in range(60):
            person.page.keyboard.press("Tab")
            if person.page.evaluate("document.activeElement.textContent") == name:
                break
        person.page.keyboard.press("Enter")
        person.sees(then)

    person.page.goto(person.address)
    enter("Try the demo", "569 rows and 31 columns")
    enter("Next: choose the outcome", "What should the rules predict?")
    enter("Find the rules", "Next: see the evidence")
    enter("Next: see the evidence", "cross-validated on breast_cancer.csv")


def test_the_rules_their_rows_and_the_evidence_are_pythons(person, clf):
    person.fit(clinic_table())
    model = clf.model_
    assert person.column("#card td:nth-child(2)") == [rule.premise for rule in model.rules]
    assert person.column("#card .effect") == [*map(model.link.effect, model.rules)]
    person.press("Rows of R1", f"{model.rules[0].rows} rows of t.csv")
    assert person.column(".cells tbody th") == [
        str(row + 2) for row in np.flatnonzero(model.fires(X)[:, 0])[:25]
    ]
    person.go("Evidence")
    found = evaluate(clf, X, y)
    assert f"{found.auc:.3f}" in person.text("#summary .figures")
    assert (
        person.page.locator("figure img").evaluate_all("all => all.filter(one => one.naturalWidth).length")
        == 6
    )


def test_corrections_to_columns_reach_the_fit_and_the_lines_that_repeat_it(person, cli):
    table = clinic_table().assign(ward=X.index // 3, grade=np.where(y == "sick", "high", "low"))
    table.loc[::2, "grade"], table.loc[5, "outcome"] = "1<=mid<2", None
    person.open("t.csv", table)
    person.pick("marker", "Leave out")
    person.pick("ward", "The person's id")
    person.pick("grade", "Ordered categories")
    person.type("Order, from lowest to highest", "low\n1<=mid<2\nhigh")
    person.page.keyboard.press("Tab")
    person.settled()
    person.pick("job", "Dates")
    person.sees("is not a date")
    person.press("Go back", "Check that they were read")
    expect(person.page.get_by_label("job")).to_have_value("category")
    person.go("Fit")
    person.pick("The column with the outcome", "outcome")
    person.pick("The model's size", "At most 3 rules")
    person.page.reload()
    person.press("Find the rules", "Next: see the evidence")
    model, table = saved(person), table.dropna(subset="outcome")
    expected = LADClassifier(
        max_rules=3, group="ward", kinds={"grade": ["low", "1<=mid<2", "high"]}, pos_label="sick"
    )
    assert model == expected.fit(table.drop(columns=["outcome", "marker"]), table.outcome).model_
    assert repeated(person, cli) == (model, model)


@pytest.mark.parametrize(
    ("text", "problem", "control", "cell"),
    [
        ("seen,y\n01/02/2020,a\n03/04/2020,b\n", "day or the month", "The day comes first", "2020-02-01"),
        ("size;y\n1.907;a\n981;b\n", "thousands or a decimal", "1,5 is one and a half", "1907"),
        ("size,y\n(cm),\n1,a\n2,b\n3,a\n4,b\n", "looks like units", "Skip row 2", "1"),
    ],
)
def test_an_ambiguous_file_comes_with_the_control_that_settles_it(person, text, problem, control, cell):
    person.open("t.csv", text.encode(), problem)
    assert "--" not in person.text("main")
    person.press(control, "Check that they were read")
    assert person.column(".cells td")[0] == cell


def test_a_code_page_and_a_sheet_are_chosen_from_lists(person):
    person.open("t.csv", "\n".join(["пол,итог", "муж,да", "жен,нет"]).encode("cp1251"), "not UTF-8")
    person.pick("Alphabet of the file", "Cyrillic (Windows)")
    person.press("Read it that way", "муж")
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        clinic_table(n=20).to_excel(writer, sheet_name="old", index=False)
        clinic_table(n=30).to_excel(writer, sheet_name="new", index=False)
    person.open("t.xlsx", book.getvalue(), "several sheets")
    person.press("Use sheet 'new'", "30 rows")


@pytest.mark.parametrize("task", ["A number", "A count", "A time"])
def test_other_outcomes(person, cli, task):
    amount = np.random.default_rng(0).poisson(np.where(y == "sick", 3, 12)) + 1
    table = X.assign(died=np.where(X.index % 4, "dead", "alive"), amount=amount)
    person.open("t.csv", table)
    person.go("Fit")
    person.page.get_by_label(task).check()
    person.settled()
    if task == "A time":
        person.pick("The column that says whether the event happened", "died")
        person.pick("The value that means it happened", "dead (225 rows)")
        fitted = RuleSurvival().fit(X, pd.DataFrame({"time": amount, "event": table.died == "dead"}))
    else:
        loss = "poisson" if task == "A count" else "squared"
        fitted = RuleRegressor(loss=loss).fit(table.drop(columns="amount"), table.amount)
    person.press("Find the rules", "Next: see the evidence")
    assert person.column("#card td:nth-child(2)") == [rule.premise for rule in fitted.model_.rules]
    person.go("Evidence")
    person.go("A case")
    person.type("marker", 3.5)
    case = dict.fromkeys(table.columns) | {"marker": 3.5}
    assert float(person.text("#figure")) == pytest.approx(fitted.predict(case)[0], rel=1e-5)
    model = saved(person)
    assert [again.predict(table).tolist() for again in repeated(person, cli)] == [
        model.predict(table).tolist()
    ] * 2


def test_a_papers_method_and_expert_limits(person, cli):
    person.open("t.csv", clinic_table())
    person.go("Fit")
    person.page.get_by_text("Expert limits").click()
    person.pick("Rules decide by", "A simple vote")
    person.type("Most conditions in a rule", 0)
    person.press("Find the rules", "“Most conditions in a rule” must be")
    person.pick("Search for rules", "Maximum patterns (classic LAD)")
    person.pick("For a rare class", "A balanced ensemble")
    person.type("Most conditions in a rule", 2)
    person.press("Find the rules", "Next: see the evidence")
    settings = {"patterns": "maximum", "vote": "simple", "ensemble": "balanced", "max_conditions": 2}
    person.go("A case")
    person.type("age", 71)
    person.sees("(uncalibrated)")
    assert saved(person) == LADClassifier(**settings).fit(X, y).model_ == repeated(person, cli)[0]


def test_rules_are_removed_added_changed_refitted_and_undone(person, clf, cli):
    person.fit(clinic_table())
    person.press("Remove R2", "Last change: removed R2")
    person.sees("Not validated")
    person.press("Add a rule", "If all of these hold")
    person.pick("Column", "age")
    person.type("Value", 80)
    person.pick("And column", "job")
    person.page.get_by_label("café").check()
    person.page.get_by_label("farm").check()
    person.type("Points", 7)
    person.page.reload()
    person.press("Save the rule", "Last change: added")
    model = clf.model_.remove_rule("R2", X, y).add_rule("age >= 80 and job in {café, farm} -> sick +7", X, y)
    person.press(f"Change {model.rules[-1].name}", "If all of these hold")
    person.type("Value", 75)
    person.press("Save the rule", "Last change: changed")
    model = model.replace_rule(model.rules[-1].name, "age >= 75 and job in {café, farm} -> sick +7", X, y)
    person.press("Fit the points again", "Last change: refitted")
    person.press("Remove R1", "Last change: removed R1")
    person.press("Undo", "Last change: refitted")
    person.go("Evidence")
    person.sees("TRAINING rows")
    assert "Validation" not in person.column("h2")
    model = clf.refit(X, y, model=model)
    assert saved(person) == model
    assert repeated(person, cli) == (model, model)


def test_a_slope_is_tried_changed_added_and_removed(person):
    model = loans()[0]
    model.save(person.folder / "mine.json")
    person.open("mine.json", None, "Next: see the evidence")
    person.sees("counts once for every step reached")
    person.press("Change R1", "If all of these hold")
    person.type("Each step of", 10)
    person.type("Points", 6)
    person.press("Save the rule", "Last change: changed")
    person.press("Remove R2", "Last change: removed R2")
    person.press("Add a rule", "If all of these hold")
    person.pick("Column", "income")
    person.pick("Test", "counts in steps up")
    for label, value in {"Each step of": 50, "From": 0, "Up to": 200, "Points": -7}.items():
        person.type(label, value)
    person.press("Save the rule", "Last change: added")
    person.go("A case")
    person.type("age", 71)
    person.sees("+6, for 3 steps")
    model = model.replace_rule("R1", "each 10 of age from 40 to 80 -> bad +6").remove_rule("R2")
    assert saved(person) == model.add_rule("each 50 of income from 0 to 200 -> bad -7")


def test_the_figures_follow_the_cut(person, clf):
    person.fit(clinic_table())
    person.page.locator("#cut").fill("-12")
    model = clf.model_.with_cut(points=-12)
    found = evaluate(model, X, y).metrics
    for name in ("sensitivity", "specificity", "flagged"):
        assert person.text(f"#cut-{name}") == f"{found[name].value:.1%}"
    person.press("Use this cut", "Last change: moved the cut")
    person.go("Evidence")
    assert (
        f"Sensitivity\n{found['sensitivity'].value:.0%}".lower() in person.text("#summary .figures").lower()
    )
    assert saved(person) == model


def test_two_fits_side_by_side_and_a_test_on_other_rows(person, clf):
    person.fit(clinic_table())
    person.go("Fit")
    person.pick("The model's size", "At most 3 rules")
    person.press("Find the rules", "Next: see the evidence")
    person.go("Evidence")
    person.press("Compare", "Both were tested in the same way")
    small = LADClassifier(max_rules=3).fit(X, y)
    areas = [str(evaluate(one, X, y).metrics["auc"]) for one in (small, clf)]
    assert person.column("#figures tr:has(th:text-is('AUC')) td") == areas
    person.page.go_back()
    person.give("new.csv", clinic_table(seed=1), "300 rows of new.csv")
    assert f"{evaluate(small.model_, *clinic(seed=1)).auc:.3f}" in person.text("#summary .figures")
    person.give("part.csv", clinic_table()[:200], "200 of its 200 rows are the same as training rows")
    person.press("Put the test rows aside", "cross-validated on t.csv")


def test_a_saved_model_answers_a_case_and_a_file_without_its_data(person, clf):
    model = clf.model_
    model.save(person.folder / "mine.json")
    person.open("mine.json", None, "Next: see the evidence")
    assert "lasts only" not in person.text("body")
    person.go("A case")
    assert set(person.column("form .field label")) == set(model.evaluator.columns)
    person.type("age", 71)
    person.pick("smoker", "yes")
    person.page.reload()
    person.settled()
    row = dict.fromkeys(X.columns) | {"age": 71, "smoker": "yes"}
    assert person.text("#figure") == f"{model.predict_proba(row)[0, 0]:.1%}"
    assert person.text("#points") == str(model.points(row)[0])
    assert person.column("#reasons li") == model.reasons(row)[0]
    chances = model.predict_proba(pd.DataFrame([row | {"marker": v} for v in np.arange(-2, 7, 0.01)]))[:, 0]
    assert f"could give {chances.min():.1%} to {chances.max():.1%}" in person.text(
        "#unknown li:has-text('marker')"
    )
    person.press("Clear", "Fill in a value")

    new = clinic(seed=1)[0].assign(age=lambda table: table.age * 12)
    person.give("new.csv", new.assign(outcome="pending"), "300 rows of new.csv")
    assert person.column("#alerts .caution") == [*monitor(model, new).alerts] != []
    assert (
        read_table(person.download("Download the scored file")).prediction.tolist()
        == model.predict(new).tolist()
    )


def test_every_download(person):
    person.fit(clinic_table())
    person.sees("lasts only until the app stops")
    model = saved(person)
    expect(person.page.get_by_text("lasts only until the app stops")).to_have_count(0)
    assert model.rules[0].conditions[0].column in person.download("Download the report").read_text("utf-8")
    person.pick("Database, for SQL", "SQLite")
    wanted = {
        "SQL": model.to_sql("data", "sqlite") + ";\n",
        "Python": model.to_python(),
        "PMML": model.to_pmml(),
    }
    assert {name: person.download(f"Download {name}").read_text("utf-8") for name in wanted} == wanted


def test_a_failure_or_a_cancelled_fit_leaves_earlier_work_in_every_tab(person):
    person.fit(clinic_table(), "kept.csv")
    rules = person.page.url
    person.open("broken.xlsx", b"not a workbook", "Start")
    expect(person.page.get_by_role("alert")).to_contain_text("workbook")
    rng = np.random.default_rng(0)
    noise = (
        pd.DataFrame(rng.normal(size=(20_000, 12)).round(2))
        .add_prefix("x")
        .assign(y=rng.choice(["a", "b"], 20_000))
    )
    person.open("slow.csv", noise)
    person.go("Fit")
    person.page.get_by_text("Expert limits").click()
    person.pick("Search for rules", "Pareto patterns (genetic)")
    person.press("Find the rules", "Evolving patterns")

    other = Person(person.page.context.new_page(), person.address, person.folder)
    other.page.goto(person.address)
    other.sees("Finding rules for y")
    before = other.column(".list th")
    person.press("Cancel", "What should the rules predict?")
    other.page.reload()
    assert (other.column(".list th"), other.column(".strip")) == (before, [])
    other.page.goto(rules)
    other.sees("rules for outcome")


def test_users_text_stays_text_on_every_screen(person, cli):
    names = dict(
        zip(
            ["age", "marker", "smoker", "job"],
            [HOSTILE[2], "年齢 " * 40 + "x", '"><img src=x>', "العمل"],
            strict=True,
        )
    )
    labels = y.map({"sick": "<b>больной</b>", "well": "{{7*7}}"})
    person.fit(X.rename(columns=names).assign(**{"<i>y</i>": labels}), "<u>x.csv")
    for step in ("Data", "Fit", "Rules", "Evidence", "A case", "Keep", "Start"):
        person.go(step)
        assert person.page.locator("script, img[src=x], u").count() == 1
        person.page.set_viewport_size({"width": 768, "height": 1024})
        assert person.page.evaluate("document.documentElement.scrollWidth") <= 768
    person.page.go_back()
    model = saved(person)
    assert (model.target, repeated(person, cli)) == ("<i>y</i>", (model, model))


def test_long_and_wide_tables_can_be_browsed(person):
    person.open("long.csv", pd.DataFrame({"value": np.arange(300_000) / 2, "y": "a"}), "300,000 rows")
    person.type("Go to row", 299_999)
    person.page.keyboard.press("Enter")
    person.sees("Rows 299,999 to 300,000")
    assert person.column(".cells td") == ["149999", "a", "149999.5", "a"]
    person.open(
        "wide.csv", pd.DataFrame(np.arange(20_000).reshape(10, -1) / 4).add_prefix("gene"), "2,000 columns"
    )
    person.press("Next columns", "Columns 41 to 80")
    person.type("Find", "gene1999")
    person.page.keyboard.press("Enter")
    person.sees("499.75")
    person.go("Fit")
    assert (
        person.page.get_by_label("The column with the outcome").locator(":checked").inner_text() == "gene1999"
    )
