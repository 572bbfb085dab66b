PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
USERS_CODE := tests/strategies/test_watching.py tests/strategies/test_own.py \
	tests/strategies/test_bar_by_bar.py tests/study/run/test_users_code.py \
	tests/performance/test_burden_of_proof.py tests/performance/test_doubts.py \
	"tests/test_docs.py::test_the_examples_run[tutorial.md]"

.PHONY: demo test test-newest lint docs bench replication

demo: .venv/.runtime
	$(BIN)/edgeproof demo

test: .venv/.dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-newest:
	.ci/install-newest
	.venv-newest/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(USERS_CODE)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/python -m reference
	$(BIN)/mkdocs build --strict --quiet

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

replication: .venv/.runtime
	$(BIN)/python -m benchmarks.replication $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
