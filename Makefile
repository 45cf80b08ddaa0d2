PYTHON ?= python3
# With TORCH=1 the environment has PyTorch, and the tests that need it may not be skipped.
export TORCH ?=
VENV := .venv$(if $(TORCH),-torch)
BIN := $(VENV)/bin
# One interpreter for maturin and cargo, so that neither rebuilds after the other.
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(BIN)/python)
export PIP_QUIET := 1
export PIP_ROOT_USER_ACTION := ignore
export PATH := $(abspath $(BIN)):$(PATH)
export UV_OVERRIDE := $(abspath tools/newest.txt)
unexport CONDA_PREFIX
# uv compiles nothing, so each process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test test-python test-rust test-install test-conformance test-lowest \
	test-free-threaded docs fuzz lint format build generate bench bench-metrics peers wheel

demo: build
	$(BIN)/python examples/demo.py

# The Python tests often wait, so the other checks run beside them.
test: build
	$(MAKE) --jobs 2 --output-sync --no-print-directory test-python lint test-rust docs

test-python:
	$(BIN)/pytest --quiet --numprocesses 2

test-rust:
	cargo test --quiet --package evaluable-core

# The sdist and a git URL are each built from nothing, which takes minutes.
test-install: build
	$(BIN)/pytest --quiet -m slow

# Every estimator inside every wrapper, and every shortcut on every kind of data.
# `make test` runs a seeded sample.
test-conformance: build
	CONFORMANCE=all OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 \
		tests/models/test_conformance.py tests/sharing/test_laws.py

# The lowest version of each dependency that pyproject.toml allows, with the newest test tools.
test-lowest: export UV_OVERRIDE := /dev/null
test-lowest: $(VENV)/.dev
	rm -rf target/lowest
	$(BIN)/maturin build --quiet --release --out target/lowest
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --all-extras --no-deps \
		--python $(BIN)/python --output-file target/lowest/pins.txt pyproject.toml
	$(BIN)/uv venv --quiet --python $(BIN)/python target/lowest/venv
	$(BIN)/uv pip install --quiet --python target/lowest/venv --group dev \
		--requirements target/lowest/pins.txt target/lowest/*.whl
	TORCH= target/lowest/venv/bin/pytest --quiet --numprocesses 2

# Builds the site into site/. A broken link or reference fails the build.
docs: $(VENV)/.dev
	$(BIN)/zensical build --clean --strict

fuzz: build
	$(BIN)/python tools/fuzz.py 100000 $(or $(SEED),1)

# The wheel for CPython without the GIL, in an environment and a build folder of its own.
test-free-threaded: export PYO3_PYTHON := $(abspath .venv-free/bin/python)
test-free-threaded: export CARGO_TARGET_DIR := $(abspath target/free)
test-free-threaded: .venv-free/bin/python
	$< -m pip install --group test
	$< -m maturin build --quiet --release --interpreter $< --out target/free/dist
	$< -m pip uninstall --yes evaluable
	$< -m pip install target/free/dist/*.whl
	$< -m pytest --quiet --ignore tests/test_install.py

.venv-free/bin/python:
	micromamba create --yes --quiet --prefix $(abspath .venv-free) --channel conda-forge \
		python=3.14 python-freethreading pip

lint: $(VENV)/.dev
	cargo fmt --check
	cargo clippy --quiet --all-targets -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: $(VENV)/.dev
	cargo fmt
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

build: $(VENV)/.dev
	$(BIN)/maturin develop --quiet --release --uv

generate: build
	$(BIN)/python tools/generate.py

bench: peers
	.venv-torch/bin/python benches/targets.py
	.venv-torch/bin/python benches/resampling.py
	.venv-torch/bin/python benches/sharing.py
	.venv-torch/bin/python benches/racing.py
	.venv-torch/bin/python benches/scaling.py
	.venv-torch/bin/python benches/inference.py
	.venv-torch/bin/python benches/files.py
	.venv-torch/bin/python benches/gate.py
	.venv-torch/bin/python benches/interfaces.py

bench-metrics: peers
	.venv-torch/bin/python benches/catalogue.py
	.venv-torch/bin/python benches/catalogue.py --varied --sizes 100000,10000000

peers:
	$(MAKE) build TORCH=1
	.venv-torch/bin/uv pip install --quiet --python .venv-torch/bin/python --group bench

wheel: $(VENV)/.dev
	$(BIN)/maturin build --release --out dist

.venv/bin/python:
	$(PYTHON) -m venv .venv

# A CPU build of PyTorch, since PyPI's brings gigabytes of CUDA on Linux.
.venv-torch/bin/python:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix $(abspath .venv-torch) --channel conda-forge \
			python=3.14 pip pytorch-cpu; \
	else \
		$(PYTHON) -m venv .venv-torch && \
		.venv-torch/bin/pip install torch --index-url https://download.pytorch.org/whl/cpu; \
	fi

$(VENV)/.dev: pyproject.toml tools/newest.txt | $(BIN)/python
	$(BIN)/python -m pip install uv
	$(INSTALL) --group $(if $(TORCH),torch,dev)
	touch $@
