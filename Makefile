PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
DBT = $(abspath $(VENV))-dbt
PEERS = $(abspath $(VENV))-peers

.PHONY: demo test test-tools test-engines check bench

demo: $(VENV)/.base
	$(BIN)/pitlint demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto

# Real pre-commit, dbt and Chromium. Chromium has to be on PATH.
test-tools: $(VENV)/.dev $(DBT)/.done
	PATH="$(BIN):$(DBT)/bin:$$PATH" $(BIN)/pytest -m tools

# Real PostgreSQL and Spark, on loopback. Needs PostgreSQL's server programs and Java 17.
test-engines: $(VENV)/.spark
	$(BIN)/pytest -m engines

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One benchmark: make bench BENCH=lint ARGS=...
BENCH ?= build
bench: $(VENV)/.dev $(if $(filter lint,$(BENCH)),$(PEERS)/.done) $(if $(filter spark,$(BENCH)),$(VENV)/.spark)
	PATH="$(BIN):$(PEERS)/bin:$$PATH" $(BIN)/python -m tests.benchmarks.bench_$(BENCH) $(ARGS)

$(VENV)/.base: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pitlint needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

$(VENV)/.spark: $(VENV)/.dev
	$(BIN)/pip install --quiet --editable '.[spark]'
	@touch $@

# dbt pins its own versions of DuckDB and Jinja, so it lives apart. Its 1.12 fetches a program while installing.
$(DBT)/.done:
	$(PYTHON) -m venv $(DBT)
	$(DBT)/bin/pip install --quiet dbt-duckdb 'dbt-core<1.12'
	@touch $@

$(PEERS)/.done:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet sqruff sqlfluff
	@touch $@
