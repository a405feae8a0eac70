PYTHON ?= python3
BIN := .venv/bin
# Each worker would otherwise compile and rewrite every test module.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q --dist worksteal
SLOW := agents or slow
TOOLS := $(or $(ROOST_TEST_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/roostd-test-tools)
BIOME_VERSION := 2.6.12
BIOME_HOME := $(TOOLS)/biome-$(BIOME_VERSION)
BIOME := $(BIOME_HOME)/node_modules/.bin/biome

.PHONY: run test test-all lint lint-js wheels bench agents

run: .venv/installed
	$(BIN)/roost

# Most of these tests wait more than they compute, so they have more workers than cores.
test: .venv/installed-dev
	$(PYTEST) -n 6 -m 'not ($(SLOW))' $(ARGS)

# What `make test` leaves out. An agent takes much more of a core than the other tests do.
test-all: .venv/installed-dev
	$(PYTEST) -n 3 -m '$(SLOW)' $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The web page's JavaScript. It needs Node.js.
lint-js: $(BIOME)
	$(BIOME) lint --error-on-warnings $(ARGS)

# Asks the package index whether macOS and Linux arm64 can install without a compiler.
wheels: .venv/installed-dev
	$(BIN)/python .ci/wheels.py

bench: .venv/installed-dev
	$(BIN)/python -m bench $(ARGS)

# The pinned agents that the live tests drive. It needs Node.js 20 or newer.
agents:
	sh tests/harness/install-agents.sh
	sh tests/harness/install-python-agents.sh

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

$(BIOME):
	npm install --prefix $(BIOME_HOME) --ignore-scripts --no-audit --no-fund --no-save \
		--no-package-lock @biomejs/biome@$(BIOME_VERSION)
