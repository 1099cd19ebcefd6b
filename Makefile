PYTHON ?= python3
VENV ?= .venv
RUNS ?= *
BIN := $(VENV)/bin

.PHONY: demo tools test test-all lint docs results clean

demo: $(VENV)/.installed
	$(BIN)/mc-hw demo

tools: $(VENV)/.installed
	$(BIN)/mc-hw doctor --install

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto

test-all: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto -m ''

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-dev
	$(BIN)/python -m manual
	$(BIN)/python tests/public_interface.py

results: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks '$(RUNS)'
	$(BIN)/python -m manual
	$(BIN)/python -m manual.results_plot

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.installed

clean:
	rm -rf $(VENV) build dist *.egg-info
