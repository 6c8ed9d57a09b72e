PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
# These two variables pin NumPy's BLAS to an older processor, which would slow the peers.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE ADELIE_PYTHON=$(VENV)-adelie/bin/python $(BIN)/python

.PHONY: demo test lint bench accuracy scale coverage conformance

demo: $(VENV)/installed
	$(BIN)/slopes demo

# BLAS's idle threads would spin on the cores that the other workers need.
test: $(VENV)/installed-test
	OPENBLAS_THREAD_TIMEOUT=1 $(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: $(VENV)/installed-test $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-test $(VENV)/installed-bench $(VENV)-adelie/installed
	$(BIN)/python -m compileall -q src
	$(BENCH) -m benchmarks $(ARGS)

accuracy scale: $(VENV)/installed-test
	$(BENCH) -m benchmarks.$@

coverage conformance: $(VENV)/installed-test
	$(BENCH) -m benchmarks.$@ $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	$(PIP) --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(PIP) --editable ".[sklearn,dask]" --group $*
	touch $@

# adelie needs an older NumPy than slopes does.
$(VENV)-adelie/installed:
	$(PYTHON) -m venv $(VENV)-adelie
	$(VENV)-adelie/bin/python -m pip install --quiet adelie
	touch $@
