"""What the app claims of a model, and its further tests and changes, in Chromium against what Python gives."""

# The fixtures are imported, and so seem to be defined twice.
# ruff: noqa: F811

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from ladle import LADClassifier, ReductSelector, RuleSurvival, evaluate
from tests.samples import clinic_table
from tests.test_app import address, person, repeated, saved  # noqa: F401

TABLE = clinic_table(n=200).drop(columns="seen")
X, y = TABLE.drop(columns="outcome"), TABLE.outcome
FITTED = "Next: see the evidence"


def fit_again(person, label, choice):
    person.go("Fit")
    person.page.get_by_text("Expert limits").evaluate("summary => summary.parentNode.open = true")
    (person.pick if isinstance(choice, str) else person.type)(label, choice)
    person.press("Find the rules", FITTED)


def rows_under(person, heading):
    table = person.page.locator(f"h3:has-text('{heading}') + table")
    return [row.locator("th, td").all_text_contents() for row in table.locator("tr").all()]


def test_no_test_file_locks_a_model_out_of_its_evidence(person):
    days = np.random.default_rng(0).poisson(np.where(y == "sick", 3, 12)) + 1
    times = pd.DataFrame({"days": days, "died": (X.index % 4 > 0).astype(int)})
    model = RuleSurvival().fit(X, times).model_
    model.save(person.folder / "times.json")
    person.open("times.json", None, FITTED)
    person.go("Evidence")
    person.give("some.csv", X.join(times)[:150], "150 rows of some.csv")
    before = person.text("#summary")
    person.give("bad.csv", X.join(times).assign(days=-1), "negative")
    person.go("Start")
    person.press("times.json", FITTED)
    person.go("Evidence")
    assert person.text("#summary") == before
    person.give("none.csv", X.join(times).assign(died=0), "The concordance is not known")
    evidence = person.page.url
    person.go("Keep")
    assert "The concordance is not known" in person.download("Download the report").read_text("utf-8")
    person.page.goto(evidence.replace("evidence", f"compare?other={evidence.split('/')[-2]}"))
    person.sees("Two models side by side")
    person.press("Back to the evidence", "200 rows of none.csv")
    person.press("Put the test rows aside", "This model's file records no validation")


def test_one_cut_has_one_set_of_figures(person):
    person.open("t.csv", TABLE)
    fit_again(person, "Find at least this percentage", 90)
    fitted = LADClassifier(min_sensitivity=0.9, pos_label="sick").fit(X, y)
    found = evaluate(fitted, X, y).metrics
    for name in ("sensitivity", "specificity", "flagged"):
        assert person.text(f"#cut-{name}") == f"{found[name].value:.1%}"

    person.page.locator("#cut").fill("9")
    person.press("Use this cut", "Last change: moved the cut")
    moved, recorded = evaluate(fitted.model_.with_cut(points=9), X, y), saved(person).history.validation
    assert (recorded["auc"], recorded["sensitivity"]) == (moved.auc, moved.sensitivity)
    kept = saved(person).with_cut(points=3).history.validation
    assert (kept["auc"], "sensitivity" in kept) == (moved.auc, False)

    model = fitted.model_.with_cut(points=60)
    for rule in model.rules[1:]:
        model = model.remove_rule(rule)
    assert model.points(X).max() < 59
    model.save(person.folder / "nobody.json")
    person.open("nobody.json", None, FITTED)
    person.go("Evidence")
    person.give("t.csv", None, "Not validated")
    person.go("Rules")
    person.sees("At 60 or above")
    assert (person.text("#cut-score"), person.text("#cut-flagged")) == ("60", "0.0%")


def test_the_same_rows_are_claimed_only_when_they_are(person):
    def compared(then):
        person.go("Evidence")
        person.press("Compare", then)

    person.fit(
        TABLE.assign(age=TABLE.age[::-1].to_numpy()), "other.csv"
    )  # the same outcomes, in other people
    person.fit(TABLE)
    compared("They were tested on different rows")
    assert "outcome in other.csv" in person.text("#figures")
    fit_again(person, "Validation", "Ten folds")
    compared("split into different folds")
    fit_again(person, "Rules decide by", "A simple vote")
    compared("Both were tested in the same way on the same rows")
    assert "outcome in t.csv (Maximum patterns; A simple vote)" in person.text("#figures")
    person.go("Evidence")
    assert "rules for outcome in t.csv" in person.column("#other option")[0]


def test_cautions_about_a_test_file_come_first(person):
    person.fit(TABLE)
    person.go("Evidence")
    other = clinic_table(seed=1).replace({"smoker": {"yes": "Y", "no": "N"}})
    other.loc[:39, "outcome"] = None
    person.give("new.csv", other, "260 rows of new.csv")
    for caution in ("Left out 40 rows", "'smoker' has categories that are new"):
        expect(person.page.locator(".top .caution", has_text=caution)).to_be_in_viewport()
    person.go("Keep")
    assert "Left out 40 rows" in person.download("Download the report").read_text("utf-8")


def test_subgroups_periods_and_a_score_in_use_are_pythons(person):
    more = {"sex": np.where(X.index % 3, "f", "m"), "month": X.index // 10, "old": X.age // 20}
    person.open("t.csv", TABLE.assign(**more)[[*more, *TABLE]])
    for name in more:
        person.pick(name, "Leave out")
    fit_again(person, "Validation", "Ten folds")
    person.go("Evidence")
    person.pick("Subgroups by", "sex")
    person.pick("Compare with the score in", "old")
    person.press("Work out the figures", "See the figures for sex, old")
    model, whole = LADClassifier(pos_label="sick").fit(X, y).model_, X.assign(**more)
    found = evaluate(model, whole, y, cv=10, by="sex", compare=["old"])
    assert rows_under(person, "By subgroup") == found.subgroup_rows()
    assert rows_under(person, "Other methods") == found.baseline_rows()

    person.pick("Split by time in", "month")
    person.press("Work out the figures", "a split of t.csv by month")
    person.go("Rules")
    person.page.locator("#cut").fill("-8")
    person.press("Use this cut", "Last change: moved the cut")
    person.go("Evidence")
    found = evaluate(model.with_cut(points=-8), whole, y, cv=10, by="sex", order="month", compare=["old"])
    assert rows_under(person, "By period") == found.period_rows()
    assert rows_under(person, "By subgroup") == found.subgroup_rows()


def test_a_scale_and_recalibration_are_pythons_and_are_repeated(person, cli):
    person.fit(TABLE)
    person.go("Evidence")
    person.type("Points that double the odds", 15)
    person.press("Put it on this scale", "Last change: scaled to 600")
    person.sees("cross-validated on t.csv")
    person.go("Evidence")
    person.type("Percentage of cases where it will be used", 7)
    person.press("Recalibrate to this percentage", "prevalence of 0.07")
    person.go("Evidence")
    other = clinic_table(seed=1)
    other.loc[:9, "outcome"] = None
    person.give("new.csv", other, "290 rows of new.csv")
    person.press("Recalibrate on the test rows", "Last change: recalibrated the start")
    person.sees("Not validated")
    model = LADClassifier(pos_label="sick").fit(X, y).model_.scaled(600, 50, 15, X, y)
    model = model.recalibrated(prevalence=0.07).recalibrated(other[10:], other.outcome[10:])
    assert saved(person) == model
    assert repeated(person, cli) == (model, model)


def test_reducts_are_pythons(person):
    person.fit(TABLE)
    person.go("Evidence")
    person.press("Find the columns", "The whole reduct")
    assert f"The whole reduct: {', '.join(ReductSelector().fit(X, y).reduct_)}" in person.text("#lists")
    two = ReductSelector(max_columns=2)
    columns, _, accuracy = person.column("#lists tbody tr:nth-child(2) td")
    assert {*columns.split(", ")} == {*two.fit(X, y).reduct_}
    assert accuracy == str(evaluate(LADClassifier(columns=two), X, y).metrics["accuracy"])
