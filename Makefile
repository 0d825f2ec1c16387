# Every target sets up what it needs in .venv, and all but `findings` write only to out/.
PYTHON ?= python3
VENV ?= .venv
TARGET ?= sm90
ARGS ?=

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check
READY := $(VENV)/ready
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal

# The tests start hundreds of processes, and without cached bytecode each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-sweep smoke bench mutation real-kernels planted findings lint clean

run: $(READY)  ## fuzz for a minute; choose with TARGET=sm80 ARGS="--time 5m"
	$(BIN)/layoutfuzz run --target $(TARGET) --corpus out/corpus $(ARGS)

test: $(READY)
	$(PYTEST) $(ARGS)

test-slow: $(VENV)/extras-ready  ## other Triton releases, torch, Ray, and installing
	$(PYTEST) -m "(slow or torch) and not sweep" $(ARGS)

test-sweep: $(VENV)/extras-ready  ## more targets, entries and cases than CI has time for
	$(PYTEST) -m sweep $(ARGS)

smoke: $(READY)  ## the fuzz budget for CI: fixed cases, then the corpus
	rm -rf out/smoke
	$(BIN)/layoutfuzz run --target sm90 --seed 1 --cases 150 --corpus out/smoke --junit out/smoke-sm90.xml
	$(BIN)/layoutfuzz run --target gfx942 --seed 1 --cases 100 --corpus out/smoke --junit out/smoke-gfx942.xml
	$(BIN)/layoutfuzz replay corpus/ --junit out/replay.xml

bench: $(VENV)/extras-ready  ## the figures of docs/evaluation.md; choose with ARGS="throughput --jobs 1"
	$(BIN)/python -m benchmarks $(ARGS)

mutation: $(READY)  ## the figures of docs/evaluation.md; list survivors with ARGS="--show missed"
	$(BIN)/python -m benchmarks.mutation $(ARGS)

real-kernels: $(VENV)/extras-ready  ## other people's kernels on the emulator; needs CHECKOUT=path/to/triton
	$(if $(CHECKOUT),,$(error Name Triton's source: make real-kernels CHECKOUT=path/to/triton))
	$(PIP) --no-deps --upgrade --target out/real-kernels/packages --requirement benchmarks/real_kernels/requirements.txt
	$(BIN)/python -m benchmarks.real_kernels "$(CHECKOUT)" --packages out/real-kernels/packages $(ARGS)

planted: $(READY)  ## new bugs planted in Triton, which no run may pass; choose with ARGS="--only padded"
	$(BIN)/python -m benchmarks.planted $(ARGS)

findings: $(READY)  ## writes the tables of docs/findings.md anew, from the corpus
	sed -i '/^Causes: /,$$d' docs/findings.md
	$(BIN)/layoutfuzz corpus causes corpus --relative-to docs >> docs/findings.md

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf out $(VENV)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --constraint constraints.txt --editable ".[dev]"
	touch $@

# Some builds of torch bring their own Triton, so the pinned one is put back.
$(VENV)/extras-ready: $(READY)
	$(PIP) --constraint constraints.txt torch==2.13.0 ray
	$(PIP) --no-deps --constraint constraints.txt triton
	touch $@
