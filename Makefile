PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
DBT = $(abspath $(VENV))-dbt
PEERS = $(abspath $(VENV))-peers
LOWEST = $(abspath $(VENV))-lowest
TRINO ?= $(abspath $(VENV))-trino

.PHONY: demo test test-tools test-engines test-lowest check bench

demo: $(VENV)/.base
	$(BIN)/pitlint demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto

# Real pre-commit, dbt and Chromium. Chromium has to be on PATH.
test-tools: $(VENV)/.dev $(DBT)/.done
	PATH="$(BIN):$(DBT)/bin:$$PATH" $(BIN)/pytest -m tools

# Real PostgreSQL, Spark and Trino, on loopback. Needs PostgreSQL's server programs, Java 17 and micromamba.
test-engines: $(VENV)/.spark $(TRINO)/opt/trino-server
	PITLINT_TRINO="$(TRINO)" $(BIN)/pytest -m engines

# The same tests as `make test`, with each dependency at its floor.
test-lowest: $(LOWEST)/.done
	$(LOWEST)/bin/pytest -n auto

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

$(LOWEST)/.done: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --no-deps pyproject.toml \
		--extra delta --extra iceberg --extra lsp --output-file $(LOWEST)/floors.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/floors.txt --editable '.[test]'
	@touch $@

$(TRINO)/opt/trino-server:
	micromamba create --yes --quiet --prefix $(TRINO) --override-channels --channel conda-forge trino-server=434

$(PEERS)/.done:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet sqruff sqlfluff
	@touch $@
