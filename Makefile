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
unexport CONDA_PREFIX

.PHONY: demo test test-free-threaded lint format build generate bench bench-metrics peers wheel

demo: build
	$(BIN)/python examples/demo.py

test: build lint
	cargo test --quiet --package evaluable-core
	$(BIN)/pytest --quiet

# The wheel for CPython without the GIL, in an environment and a build folder of its own.
test-free-threaded: export PYO3_PYTHON := $(abspath .venv-free/bin/python)
test-free-threaded: export CARGO_TARGET_DIR := $(abspath target/free)
test-free-threaded: .venv-free/bin/python
	$< -m pip install --group test
	$< -m maturin build --quiet --release --interpreter $< --out target/free/dist
	$< -m pip uninstall --yes evaluable
	$< -m pip install target/free/dist/*.whl
	$< -m pytest --quiet

.venv-free/bin/python:
	micromamba create --yes --quiet --prefix $(abspath .venv-free) --channel conda-forge \
		python=3.14 python-freethreading pip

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

bench: peers
	.venv-torch/bin/python benches/targets.py
	.venv-torch/bin/python benches/resampling.py
	.venv-torch/bin/python benches/scaling.py

bench-metrics: peers
	.venv-torch/bin/python benches/catalogue.py
	.venv-torch/bin/python benches/catalogue.py --varied --sizes 100000,10000000

peers:
	$(MAKE) build TORCH=1
	.venv-torch/bin/python -m pip install --group bench

wheel: $(VENV)/.dev
	$(BIN)/maturin build --release --out dist

.venv/bin/python:
	$(PYTHON) -m venv .venv

# A CPU build of PyTorch, since PyPI's brings gigabytes of CUDA on Linux.
.venv-torch/bin/python:
	if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix $(abspath .venv-torch) --channel conda-forge \
			python=3.11 pip pytorch-cpu; \
	else \
		$(PYTHON) -m venv .venv-torch && \
		.venv-torch/bin/pip install torch --index-url https://download.pytorch.org/whl/cpu; \
	fi

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install "pip>=25.1"
	$(BIN)/python -m pip install --group $(if $(TORCH),torch,dev)
	touch $@
