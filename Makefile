PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
NATIVE := setup.py $(shell find csrc ktesn -name '*.[ch]' -o -name '*.pyx' -o -name '*.pxd')
# Python compiles what it imports, which is far less than what is installed, but must keep it.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile
# Builds the package, and meanwhile the targets that follow.
READY := $(MAKE) --no-print-directory --jobs 2 $(VENV)/compiled $(VENV)/installed
LARGE_JOBS := bench/test_scale.py bench/test_copies.py bench/test_copied_code.py bench/test_recipes.py
C_CHECKS := $(patsubst csrc/check/%.c,check-c-%,$(wildcard csrc/check/*.c))
PACKAGE := $(NATIVE) pyproject.toml $(shell find ktesn -type f -not -name '*.pyc' -not -name '*.so')
PLATFORM_CHECKS := check-windows check-arm check-lowest

.PHONY: demo test lint bench bench-scale results docs dist check-dist check-c check-cpus sanitize clean
.PHONY: dist-windows $(PLATFORM_CHECKS)
.PRECIOUS: build/%/built build/%/installed

demo:
	+$(READY) $(VENV)/plot-extra
	$(BIN)/ktesn demo

test:
	+$(READY) lint check-c
	$(BIN)/pytest --numprocesses 2

lint: $(VENV)/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench:
	+$(READY) $(VENV)/bench-tools
	$(BIN)/pytest bench $(addprefix --ignore ,$(LARGE_JOBS)) --benchmark-columns=min,rounds
	$(BIN)/python -m bench.chart

bench-scale:
	+$(READY) $(VENV)/bench-tools
	$(BIN)/pytest $(LARGE_JOBS)

results:
	+$(READY) $(VENV)/bench-tools
	$(BIN)/python -m bench.results

docs:
	+$(READY)
	$(BIN)/python tools/reference.py

# build makes the wheel from the sdist, which proves the sdist complete.
dist: $(VENV)/dist-tools
	rm -rf dist build/dist ktesn.egg-info
	$(BIN)/python -m build --outdir build/dist
	PATH="$(BIN):$$PATH" auditwheel repair --strip --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

check-dist: dist
	tools/try-install.sh $(PYTHON) dist/*.whl

# Each C library alone. RUN names an emulator for a cross-compiled check.
check-c: $(C_CHECKS)
check-c-%:
	@mkdir -p build/check
	@$(CC) -std=c11 -O1 -ffp-contract=off -Wall -Wextra -Werror -Icsrc $(CFLAGS) \
		csrc/check/$*.c $(wildcard csrc/$*/*.c csrc/$*/*/*.c) -lm $(LDFLAGS) -o build/check/$*
	@$(RUN) build/check/$*

# Needs Debian's qemu-user, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and clang.
check-cpus: dist
	$(MAKE) check-c CC=clang CFLAGS=-O3
	$(MAKE) check-c CC=aarch64-linux-gnu-gcc CFLAGS=-O3 LDFLAGS=-static RUN=qemu-aarch64
	OLD_CPUS="Nehalem:portable Haswell:avx2" tools/try-install.sh $(PYTHON) dist/*.whl

dist-windows: build/windows/built
	mkdir -p dist
	cp build/windows/dist/*.whl dist

# Each installs a wheel of its own, and runs the demo and then pytest with the arguments in TESTS.
check-arm: TESTS ?= tests/pairsum tests/reservoir tests/persist tests/estimators/test_solver.py
$(PLATFORM_CHECKS): check-%: build/%/installed
	tools/platforms/$*.sh test $(TESTS)

sanitize: $(VENV)/test-tools
	tools/sanitize.sh $(BIN)/python

clean:
	rm -rf build dist ktesn.egg-info $(VENV)
	find ktesn -name '*.so' -delete

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "pip>=25.1" "setuptools>=77" "Cython>=3.2"
	touch $@

$(VENV)/compiled: $(VENV)/created $(NATIVE)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

$(VENV)/installed: $(VENV)/created pyproject.toml
	KTESN_PYTHON_ONLY=1 $(INSTALL) --no-build-isolation --editable .
	touch $@

$(VENV)/%-tools: $(VENV)/installed
	$(INSTALL) --group $*
	touch $@

$(VENV)/%-extra: $(VENV)/installed
	KTESN_PYTHON_ONLY=1 $(INSTALL) --no-build-isolation --editable ".[$*]"
	touch $@

build/platform-tools/created: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet "pip>=25.1"
	$(@D)/bin/pip install --quiet --group platforms
	touch $@

build/%/built: tools/platforms/%.sh tools/platforms/common.sh build/platform-tools/created $(PACKAGE)
	$< build
	touch $@

build/%/installed: build/%/built
	tools/platforms/$*.sh install
	touch $@
