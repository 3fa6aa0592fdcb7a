PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench-env

demo: .venv/ladle.stamp
	$(BIN)/ladle demo --output ladle-demo

test: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

bench-env: .venv/ladle.stamp
	$(BIN)/pip install --quiet --editable ".[chem,graph,dask]" --group bench
	$(BIN)/pip install --quiet --no-deps fasterrisk # its pins are too old to keep

.venv/ladle.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test.stamp: .venv/ladle.stamp
	$(BIN)/pip install --quiet --editable ".[chem,graph,dask]" --group test
	touch $@
