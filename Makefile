# gensim has no wheel for Python 3.14, and does not compile there.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: demo test quick bench install cpu

demo: install
	$(BIN)/snakemake --config study=demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --dist worksteal

quick: install
	$(BIN)/pytest --numprocesses auto --dist worksteal -m "not slow"

# make bench LINES="train search" measures only those.
bench: install
	$(BIN)/python -m benchmarks $(LINES)

install: .venv/installed

# A .venv with Java, and without CUDA or the tools of `make test`. Python compiles what it imports.
cpu:
	@command -v micromamba >/dev/null || { echo "make cpu needs micromamba. Install it first." >&2; exit 1; }
	@test ! -e .venv || test -d .venv/conda-meta || \
		{ echo ".venv holds another environment. Delete it and run make cpu again." >&2; exit 1; }
	micromamba create --yes --no-pyc --prefix "$(CURDIR)/.venv" --file environment.yml
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable .
	touch .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@test -x $(BIN)/python || $(or $(PYTHON),false) -c '$(SUPPORTED)' || \
		{ echo "didascalia needs Python 3.11, 3.12 or 3.13. Install one, or name it: make PYTHON=/path/to/python3.13" >&2; exit 1; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@$(BIN)/python -c '$(SUPPORTED)' || \
		{ echo "didascalia needs Python 3.11, 3.12 or 3.13, and .venv has another. Delete .venv and run make again." >&2; exit 1; }
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
