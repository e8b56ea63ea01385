# Each target installs what it lacks, then works through CMake's presets. See docs/building.md.

PRESET ?= default
JOBS ?= $(shell nproc)
PYTHON ?= python3

VENV := $(CURDIR)/.tools/venv
CONFIGURE = cmake --preset $(PRESET) $(CMAKE_ARGS)
BUILD = cmake --build build --parallel $(JOBS)
SOURCES = git ls-files -z --cached --others --exclude-standard '*.[ch]pp' '*.cu' '*.cuh'

.PHONY: build report all test lint format venv clean
.NOTPARALLEL:

build:
	@tools/install-packages.sh build
	$(CONFIGURE)
	$(BUILD) --target tensorjoule_cli

report: build
	build/tensorjoule report $(ARGS)

# The tests and the Python package too.
all: venv
	@tools/install-packages.sh build test
	$(CONFIGURE) -DTENSORJOULE_PYTHON=ON -DPython_EXECUTABLE="$(VENV)/bin/python"
	$(BUILD)

test: export TENSORJOULE_OFFLINE = 1
test: all
	ctest --test-dir build --output-on-failure --no-tests=error --timeout 300
	PYTHONPATH="$(CURDIR)/build/python" "$(VENV)/bin/pytest"

# mypy reads the package where the build lays it out, beside the generated stubs.
lint: all
	@tools/install-packages.sh lint
	$(SOURCES) | xargs -0 clang-format --dry-run --Werror
	tools/check_layers.py
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/mypy" build/python/tensorjoule tools
	tools/tidy.py --jobs $(JOBS)

format: venv
	@tools/install-packages.sh lint
	$(SOURCES) | xargs -0 clang-format -i
	"$(VENV)/bin/ruff" format

venv:
	@tools/install-packages.sh python
	@cmp -s tools/requirements.txt "$(VENV)/requirements.txt" || { set -x; \
	  $(PYTHON) -m venv --clear "$(VENV)" && \
	  "$(VENV)/bin/pip" install --quiet --disable-pip-version-check -r tools/requirements.txt && \
	  cp tools/requirements.txt "$(VENV)"; }

clean:
	rm -rf build
