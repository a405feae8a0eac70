PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench agents

run: .venv/installed
	$(BIN)/roost

test: .venv/installed-dev
	$(BIN)/pytest -q -n 3 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m bench $(ARGS)

# The pinned agents that the live tests drive. It needs Node.js 20 or newer.
agents:
	sh tests/harness/install-agents.sh

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
