PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# A second environment, for PyTorch and the libraries that the benchmarks compare with.
PEERS := .venv-peers
# One interpreter for maturin and cargo, so that neither rebuilds after the other.
export VIRTUAL_ENV := $(abspath $(VENV))
export PIP_QUIET := 1
export PIP_ROOT_USER_ACTION := ignore
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test lint format build generate bench bench-metrics wheel

demo: build
	$(BIN)/python examples/demo.py

test: build lint
	cargo test --quiet --package evaluable-core
	$(BIN)/pytest --quiet

lint: $(VENV)/.dev
	cargo fmt --check
	cargo clippy --quiet --all-targets -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: $(VENV)/.dev
	cargo fmt
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

build: $(VENV)/.dev
	$(BIN)/maturin develop --quiet --release

generate: build
	$(BIN)/python tools/generate.py

bench: build $(PEERS)/.ready
	PYTHONPATH=python $(PEERS)/bin/python benches/targets.py

bench-metrics: build $(PEERS)/.ready
	PYTHONPATH=python $(PEERS)/bin/python benches/catalogue.py
	PYTHONPATH=python $(PEERS)/bin/python benches/catalogue.py --varied --sizes 100000,10000000

wheel: $(VENV)/.dev
	$(BIN)/maturin build --release --out dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install "pip>=25.1"
	$(BIN)/python -m pip install --group dev
	touch $@

# With micromamba, PyTorch is conda-forge's CPU build: PyPI's brings gigabytes of CUDA on Linux.
$(PEERS)/bin/python:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix $(abspath $(PEERS)) --channel conda-forge \
			python=3.11 pip pytorch-cpu; \
	else $(PYTHON) -m venv $(PEERS); fi

$(PEERS)/.ready: pyproject.toml | $(PEERS)/bin/python
	$(PEERS)/bin/python -m pip install "pip>=25.1"
	$(PEERS)/bin/python -m pip install --group bench
	touch $@
