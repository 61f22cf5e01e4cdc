PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
NATIVE := setup.py $(wildcard csrc/* ktesn/*/*.pyx ktesn/*/*.pxd)

.PHONY: demo test bench bench-scale results docs dist check-dist check-c check-cpus sanitize clean

demo: $(VENV)/built
	$(BIN)/ktesn demo

test: $(VENV)/built $(VENV)/test-tools check-c
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2

bench: $(VENV)/built $(VENV)/bench-tools
	$(BIN)/pytest bench --ignore bench/test_scale.py --benchmark-columns=min,rounds
	$(BIN)/python -m bench.chart

bench-scale: $(VENV)/built $(VENV)/bench-tools
	$(BIN)/pytest bench/test_scale.py

results: $(VENV)/built $(VENV)/bench-tools
	$(BIN)/python -m bench.results

docs: $(VENV)/built
	$(BIN)/python tools/reference.py

# build makes the wheel from the sdist, which proves the sdist complete.
dist: $(VENV)/dist-tools
	rm -rf dist build/dist ktesn.egg-info
	$(BIN)/python -m build --outdir build/dist
	PATH="$(BIN):$$PATH" auditwheel repair --strip --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

check-dist: dist
	tools/try-install.sh $(PYTHON) dist/*.whl

# The C kernel alone. RUN names an emulator for a cross-compiled check.
check-c:
	mkdir -p build
	$(CC) -std=c11 -O2 -ffp-contract=off -Wall -Wextra -Werror csrc/*.c -lm $(LDFLAGS) -o build/check
	$(RUN) build/check

# Needs Debian's qemu-user, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and clang.
check-cpus: dist
	$(MAKE) check-c CC=clang
	$(MAKE) check-c CC=aarch64-linux-gnu-gcc LDFLAGS=-static RUN=qemu-aarch64
	OLD_CPUS="Nehalem:portable Haswell:avx2" tools/try-install.sh $(PYTHON) dist/*.whl

sanitize: $(VENV)/built $(VENV)/test-tools
	tools/sanitize.sh $(BIN)/python

clean:
	rm -rf build dist ktesn.egg-info $(VENV) ktesn/*/*.so

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/built: $(VENV)/created pyproject.toml $(NATIVE)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/%-tools: $(VENV)/created pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
