"""``ladle app`` as a real process, and a browser's page on it."""

import os
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

# A first fit may compile the kernels.
expect.set_options(timeout=120_000)


@contextmanager
def running(folder, *arguments):
    """The process and its printed address. Its scratch files go in ``folder``."""
    command = [sys.executable, "-m", "ladle", "app", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(folder)}
    ) as app:
        try:
            yield app, app.stdout.readline().strip()
        finally:
            app.terminate()


class Person:
    """Uses the app by what its pages say."""

    def __init__(self, page, address, folder):
        self.page, self.address, self.folder = page, address, folder
        page.set_default_timeout(120_000)

    def settled(self):
        expect(self.page.locator("body")).not_to_have_attribute("aria-busy", "true")

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()
        self.page.wait_for_load_state()

    def press(self, name, then=None):
        page = self.page
        page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()
        if then:
            self.sees(then)

    def go(self, step):
        with self.page.expect_navigation():
            self.page.get_by_role("navigation").get_by_role("link", name=step).click()
        self.settled()

    def pick(self, label, choice):
        self.page.get_by_label(label, exact=True).last.select_option(label=choice)
        self.settled()

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).last.fill(str(text))
        self.settled()

    def give(self, name, content, then):
        path = self.folder / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.to_csv(index=False).encode())
        self.page.set_input_files("input[type=file]", path)
        self.sees(then)
        return path

    def open(self, name, content, then="Check that they were read"):
        self.page.goto(self.address)
        return self.give(name, content, then)

    def fit(self, table, name="t.csv"):
        self.open(name, table)
        self.go("Fit")
        self.press("Find the rules", "Next: see the evidence")

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        started.value.save_as(path := self.folder / started.value.suggested_filename)
        return path

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def column(self, selector):
        return self.page.locator(selector).all_inner_texts()
