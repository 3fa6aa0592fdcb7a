"""The choices before a fit, in Chromium: none is lost, and each gives Python's model."""

import io
import random
import shlex
import time

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from ladle import LADClassifier, LadleError, RuleRegressor, RuleSurvival, read_table
from ladle.workflows.datafile import DataFile
from ladle.workflows.recipe import Recipe
from tests.app_server import Person, running
from tests.samples import clinic_table
from tests.test_app import address, person, repeated, saved  # noqa: F401

# ruff: noqa: F811

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
DATES = "born,seen,y\n25/03/1970,01/02/2020,a\n04/05/1980,03/04/2020,b\n"
rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.integers(20, 90, 200), "smoker": rng.choice(["yes", "no"], 200)})
RISK = (X.age - 55) / 20 + 1.5 * (X.smoker == "yes")
TIMES = np.ceil(rng.exponential(50 * np.exp(-RISK))) + 2
SICK = pd.Series(np.where(RISK + rng.logistic(size=200) / 2 > 1, "sick", "well"), name="y")


def workbook(**sheets):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return book.getvalue()


def second_tab(person):
    other = Person(person.page.context.new_page(), person.address, person.folder)
    other.page.goto(person.page.url)
    return other


def use_of(person, name):
    return person.page.get_by_label(name, exact=True)


def read_again(person, label, text):
    person.page.get_by_text("How the file is read").click()
    person.type(label, text)
    with person.page.expect_navigation():
        person.press("Read it again")
    person.sees("Check that they were read")


def check_fit(person, cli, expected, table):
    """The app's model, and those of the lines under Keep, are the one that Python gives."""
    if not person.page.get_by_label("Validation").is_visible():
        person.page.get_by_text("Expert limits").click()
    person.pick("Validation", "None")
    person.press("Find the rules", "Next: see the evidence")
    assert expected.model_.rules
    assert all(person.page.request.get(person.page.url + page).ok for page in ("/evidence", "/case"))
    for model in (saved(person), *repeated(person, cli)):
        assert (str(model), model.outcome) == (str(expected.model_), expected.model_.outcome)
        assert model.predict(table).tolist() == expected.model_.predict(table).tolist()


def test_quick_choices_on_a_slow_workbook_all_stand(person):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (12_000, 5)), columns=[*"abcde"])
    person.open("t.xlsx", workbook(one=table))
    for name, use in {"a": "category", "b": "ignore", "c": "category"}.items():
        use_of(person, name).select_option(use)
    person.press("Next: choose the outcome", "What should the rules predict?")
    person.press("Find the rules", "Next: see the evidence")
    person.go("Keep")
    assert "--ignore b --kinds a=category --kinds c=category" in person.text("#command")


def test_a_choice_that_fails_is_refused_out_loud(person):
    person.open("t.xlsx", workbook(one=X.assign(y=SICK)))
    person.pick("age", "Dates")
    person.sees("is not a date")
    expect(use_of(person, "age")).to_have_value("number")
    # The user has moved on, and so never sees the answer to this one.
    action = use_of(person, "smoker").evaluate("list => list.form.action")
    person.page.request.post(action, form={"use": "date"}, max_redirects=0)
    person.go("Fit")
    person.press("See why", "Column 'smoker'")
    assert "Not done" not in person.text("body")


def test_choices_go_by_name_through_another_sheet_and_an_older_tab(person):
    table = clinic_table(n=30)
    other_sheet = table[["outcome", "smoker", "marker", "job"]]
    person.open("t.xlsx", workbook(old=table, new=other_sheet), "several sheets")
    person.press("Use sheet 'old'", "Check that they were read")
    person.pick("age", "Categories")
    person.pick("job", "Leave out")
    older = second_tab(person)
    read_again(person, "Sheet of a workbook", "new")
    person.sees("it has no column age")
    older.pick("seen", "Leave out")
    older.sees("no longer has a column")
    read_again(older, "Marks of a gap", "unknown")  # which must not bring back the sheet that it shows
    older.sees("30 rows and 4 columns")
    read_again(older, "Sheet of a workbook", "old")
    person.pick("marker", "Leave out")  # the third column on this page, and now the second in the table
    person.page.reload()
    uses = [use_of(person, name).input_value() for name in table]
    assert uses == ["category", "ignore", "category", "ignore", "date", "category"]


def test_a_likely_id_is_shown_and_asked_about(person, cli):
    table = X.assign(code=X.index // 5 + 100, visit=X.index % 5, y=SICK[X.index // 5].to_numpy())
    table["age"] = X.age[X.index // 5].to_numpy()
    person.open("t.csv", table, "code looks like a person's id")
    person.pick("Whose row is each?", "code")
    expect(use_of(person, "code")).to_have_value("group")
    person.pick("Whose row is each?", "Each row is its own case")
    expect(use_of(person, "code")).to_have_value("number")
    person.go("Fit")
    assert "looks like a person's id" not in person.text("main")
    check_fit(person, cli, LADClassifier(group=False).fit(table.drop(columns="y"), table.y), table)
    assert "--no-group" in person.text("#command")


def test_a_time_and_its_event_are_proposed(person):
    person.open("t.csv", X.assign(time=TIMES, event=np.sign(X.index % 3)))
    person.go("Fit")
    expect(person.page.get_by_label("A time to an event")).to_be_checked()
    assert person.column("#target :checked, #event :checked, #positive :checked") == [
        "time",
        "event",
        "1 (133 rows)",
    ]
    person.pick("The column with the outcome", "event")
    person.sees("each gives the other away")


def test_rival_events_a_start_and_horizons(person, cli):
    y = pd.DataFrame(
        {"time": TIMES, "status": np.array(["censored", "death", *["relapse"] * 6])[X.index % 8]}
    )
    y["joined"] = X.index % 3
    person.open("t.csv", table := X.join(y))
    person.go("Fit")
    person.press("Find the rules", "Choose the value of 'status'")
    person.pick("The value that means it happened", "relapse (150 rows)")
    person.pick("The time at which each row's follow-up began", "joined")
    person.type("Give the risk by these times", "12, 30")
    check_fit(person, cli, RuleSurvival(pos_label="relapse", horizons=[12, 30]).fit(X, y), table)


def test_an_amount_with_an_exposure_and_weights(person, cli):
    years, weights = 1 + X.index % 4, pd.Series(X.index % 5 / 2)
    table = X.assign(years=years, w=weights, cost=(years * 5000 / TIMES**0.5).round(2))
    person.open("t.csv", table)
    person.go("Fit")
    person.page.get_by_label("An amount").check()
    person.pick("It is in proportion to", "years")
    person.page.get_by_text("Expert limits").click()
    person.pick("Each row is weighted by", "years")
    person.press("Find the rules", "is chosen for two things")
    person.pick("Each row is weighted by", "w")
    kept = table[weights > 0]
    expected = RuleRegressor(loss="tweedie", exposure="years").fit(kept[[*X, "years"]], kept.cost, kept.w)
    check_fit(person, cli, expected, table)


def test_ordered_classes_on_a_pocket_card_without_slopes(person, cli):
    ranks = ["mild", "fair", "bad"]
    table = X.assign(grade=pd.qcut(RISK + X.index % 7 / 4, 3, ranks))
    person.open("t.csv", table)
    person.pick("grade", "Ordered categories")
    person.type("Order, from lowest to highest", "\n".join(ranks))
    person.go("Fit")
    person.sees("From lowest to highest: mild, fair, bad")
    person.pick("The points", "A pocket card: at most 5 a line")
    person.page.get_by_text("Expert limits").click()
    person.pick("A smooth effect is written", "By cuts alone")
    check_fit(person, cli, LADClassifier(max_points=5, slopes=False).fit(X, table.grade), table)
    assert "--no-slopes" in person.text("#command")


def test_changed_settings_show_can_be_reset_and_belong_to_their_tab(person):
    person.open("t.csv", X.assign(y=SICK))
    other = second_tab(person)
    person.go("Fit")
    person.pick("The model's size", "At most 3 rules")
    person.page.get_by_text("Expert limits").click()
    person.pick("Search for rules", "Maximum patterns (classic LAD)")
    person.go("Data")
    person.go("Fit")
    expect(person.page.get_by_label("Search for rules")).to_be_visible()
    other.go("Fit")
    assert other.page.input_value("#patterns") == ""
    person.sees("Changed below: Search for rules.")
    with person.page.expect_navigation():
        person.press("Reset them")
    person.settled()
    assert [person.page.input_value(control) for control in ("#patterns", "#max_rules")] == ["", "3"]


def test_a_picture_is_called_no_table(person):
    person.open("scan.png", PICTURE, "not a table. Ladle reads Excel, CSV")


def test_each_column_of_dates_can_have_its_own_order(person, cli):
    path = person.open("t.csv", DATES.encode(), "It is read with the day first, as 'born' is")
    person.pick("Order of the dates in seen", "The month first")
    expect(person.page.locator(".cells td").nth(1)).to_have_text("2020-01-02")
    assert (person.column(".cells td")[3], person.text("#notes").strip()) == ("1980-05-04", "")
    assert read_table(path, date_order="seen=mdy").seen[0] == pd.Timestamp(2020, 1, 2)
    fit = "fit", path, "--target", "y", "--cv", 0
    assert "--date-order seen=mdy" in cli(*fit).err
    assert "day or the month" not in cli(*fit, "--date-order", "seen=mdy", "--date-order", "dmy").err
    with pytest.raises(LadleError, match="sen"):
        read_table(path, date_order="sen=mdy")


def test_the_command_spares_the_download_and_is_quoted_for_its_system(person, cli):
    person.fit(X.assign(y=SICK))
    person.go("Keep")
    (download := person.download("Download the model")).write_text("mine")
    cli(*shlex.split(person.text("#command"))[1:])
    assert download.read_text() == "mine"
    recipe = Recipe(
        DataFile("my table.csv", download, kinds={"g": ["a", "b"]}), 'size "x" > 5%', ignore=["a b\\"]
    )
    assert recipe.commands([], for_windows=True) == (
        r'ladle fit "my table.csv" --target "size ""x"" > 5"^%"" --ignore "a b\\" --kinds "g=a<b" -o repeated.json'
    )


def test_arrow_keys_save_only_the_choice_that_they_end_on(person):
    person.open("t.csv", X.assign(y=SICK))
    sent = []
    person.page.on("request", lambda asked: asked.method == "POST" and sent.append(asked.post_data))
    use_of(person, "age").focus()
    for key in ["ArrowDown", "Escape", *["ArrowDown"] * 7, "Enter"]:
        person.page.keyboard.press(key)
    person.settled()
    use_of(person, "smoker").focus()
    for key in ["End", "ArrowUp", "Tab"]:
        person.page.keyboard.press(key)
    person.settled()
    assert sent == ["use=ignore", "use=group"]


def test_kernels_are_compiled_before_anything_is_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache := tmp_path / "cache"))
    with running(tmp_path) as (app, _):
        deadline = time.monotonic() + 120
        while not [*cache.rglob("*.nbc")] and time.monotonic() < deadline:
            time.sleep(0.1)
        app.terminate()
        assert app.wait(30) == 143  # it stops cleanly while it is compiling
    assert [*cache.rglob("*.nbc")]


def test_random_steps_in_two_tabs_lose_no_choice_and_break_no_page(person):
    table, draw = clinic_table(n=80).drop(columns="seen"), random.Random(0)
    person.open("t.csv", table)
    data, tabs = person.page.url, [person, second_tab(person)]
    uses = {"age": "number", "marker": "number", "smoker": "category", "job": "category"}
    allowed = {name: [kind, "category", "ignore"] for name, kind in uses.items() if name != "job"}
    sizes, models = dict.fromkeys(tabs, ""), []

    def at_data(tab):
        if tab.page.url.partition("?")[0] != data:
            tab.page.goto(data)

    def choose(tab):
        at_data(tab)
        name = draw.choice([*allowed])
        uses[name] = draw.choice(allowed[name])
        use_of(tab, name).select_option(uses[name])
        tab.go("Fit")

    def choose_badly(tab):
        at_data(tab)
        use_of(tab, "job").select_option("date")
        tab.sees("is not a date")

    def draft(tab):
        at_data(tab)
        tab.go("Fit")
        assert tab.page.input_value("#max_rules") == sizes[tab]
        sizes[tab] = draw.choice(["3", "5", "8"])
        tab.page.select_option("#max_rules", sizes[tab])
        tab.settled()

    def fit(tab):
        draft(tab)
        tab.press("Find the rules", "Next: see the evidence")
        models.append((tab.page.url, tab.column("#card td:nth-child(2)")))

    def cancel(tab):
        slow = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 8)).round(2)).add_prefix("x")
        tab.open("slow.csv", slow.assign(y=np.arange(5000) % 2))
        tab.go("Fit")
        tab.page.get_by_text("Expert limits").click()
        tab.pick("Search for rules", "Pareto patterns (genetic)")
        tab.press("Find the rules", "You can use other pages meanwhile")
        tab.press("Cancel", "What should the rules predict?")

    def bad_file(tab):
        tab.open(draw.choice(["a.xlsx", "a.json", "a.csv"]), draw.choice([PICTURE, b""]), "Start")
        expect(tab.page.locator("#alert:visible, #problem")).to_be_visible()

    def reload(tab):
        assert tab.page.reload().ok

    steps = [choose] * 6 + [draft, reload] * 3 + [choose_badly, fit, bad_file] * 2 + [cancel]
    for step in draw.sample(steps, len(steps)):
        step(draw.choice(tabs))
    for tab in tabs:
        tab.page.goto(data)
        assert {name: use_of(tab, name).input_value() for name in uses} == uses
        draft(tab)
    for place, rules in models:
        assert all(person.page.goto(place + page).ok for page in ("/evidence", "/case", "/keep", ""))
        assert person.column("#card td:nth-child(2)") == rules
