PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs bench-env

demo: .venv/ladle.stamp
	$(BIN)/ladle demo --output ladle-demo

test: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

docs: .venv/docs.stamp
	$(BIN)/mkdocs build --strict

bench-env: .venv/ladle.stamp
	$(BIN)/pip install --quiet --editable ".[chem,graph,dask]" --group bench
	$(BIN)/pip install --quiet --no-deps fasterrisk # its pins are too old to keep

.venv/pip.stamp:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/docs.stamp: .venv/pip.stamp pyproject.toml
	$(BIN)/pip install --quiet --group docs
	touch $@

.venv/ladle.stamp: .venv/pip.stamp pyproject.toml
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test.stamp: .venv/ladle.stamp
	$(BIN)/pip install --quiet --editable ".[chem,graph,dask]" --group test
	touch $@
