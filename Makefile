# The first Python on the PATH that is new enough. Override it with PYTHON=...
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable
DEFINITION := pyproject.toml requirements.lock package-lock.json

.PHONY: start test faults lint corpus wheel agent
.PHONY: bench

# Options of `jobgauge serve` go in OPTIONS, as in: make start OPTIONS="--port 9000"
start: .venv/installed
	@if timeout 10 squeue --me >/dev/null 2>&1; then jobs=--slurm; \
	else jobs=--example; echo "No Slurm answers on this host, so the jobs are recorded examples."; fi; \
	exec $(BIN)/jobgauge serve --local $$jobs $(OPTIONS)

# Options of pytest go in TESTS, as in: make test TESTS=tests/agent
test: .venv/installed-for-developers
	$(BIN)/pytest $(TESTS)

# The long run of tests/faults. Another SEED kills at other moments.
KILLS ?= 100
SEED ?= 1
faults: .venv/installed-for-developers
	FAULT_KILLS=$(KILLS) FAULT_SEED=$(SEED) $(BIN)/pytest --capture=no --verbose tests/faults

lint: .venv/installed-for-developers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/eslint --max-warnings 0 src

# DATA=DIR keeps the millions of jobs, which take long to build, for the next run.
bench: bench-targets

# `.venv/bin/python -m benchmarks` lists the names. Arguments go in OPTIONS.
bench-%: .venv/installed-for-developers
	$(BIN)/python -m benchmarks $* $(ARGUMENT_$*) $(OPTIONS)

ARGUMENT_targets = $(if $(DATA),--data $(DATA))
ARGUMENT_agent-cost = $(AGENT_PYTHON)
ARGUMENT_archive = $(JOBS)
ARGUMENT_dashboards = $(DATA)
ARGUMENT_import = $(ROWS)
ARGUMENT_large-page = $(FOLDER)
ARGUMENT_report = $(PAGE)

corpus: .venv/installed-for-developers
	$(BIN)/python -m tests.corpus.score $(CASES)

agent: .venv/installed
	$(BIN)/python -m tools.single_file dist/jobgauge-agent.pyz

wheel: .venv/installed-for-developers
	$(BIN)/python -m build --wheel --no-isolation

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "jobgauge needs Python 3.11 or later" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: $(DEFINITION) | $(BIN)/pip
	@echo "Installing jobgauge into .venv, which takes about a minute"
	@$(INSTALL) .
	@touch $@

.venv/installed-for-developers: $(DEFINITION) | $(BIN)/pip
	@echo "Installing jobgauge and its test tools into .venv, which takes about a minute"
	@$(INSTALL) '.[dev]'
	@npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@ .venv/installed
