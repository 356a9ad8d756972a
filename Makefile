# Each target does its own set-up, in .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
GEMINI := @google/gemini-cli@0.72.0

.PHONY: demo test quick lint docs bench

demo: $(VENV)/.product
	PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/demo.sh build/demo

test: $(VENV)/.development $(VENV)/.gemini
	$(BIN)/pytest -n auto

# The tests that need no agent CLI, browser or long simulation.
quick: $(VENV)/.development
	$(BIN)/pytest -n auto tests/checks tests/cli tests/grading tests/results tests/suite \
	  tests/authoring/test_new.py tests/runner/planning/test_plan.py tests/test_api.py \
	  tests/runner/reports/test_compare.py tests/runner/scoring/test_grade.py

lint: $(VENV)/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.development
	$(BIN)/python -m scripts.generate_docs

bench: $(VENV)/.development
	$(BIN)/python -m benchmarks

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.development: pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test,lint]'
	touch $@ $(VENV)/.product

# Without npm, the tests that need Gemini CLI say what to install.
$(VENV)/.gemini: Makefile | $(VENV)/bin/pip
	if command -v npm >/dev/null; then \
	  npm install --no-audit --no-fund --loglevel=error --prefix $(VENV)/gemini $(GEMINI) && touch $@; \
	fi
