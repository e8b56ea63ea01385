# Each target installs what it lacks, then works through CMake's presets. See docs/building.md.

PRESET ?= default
JOBS ?= $(shell nproc)
PYTHON ?= python3
PREFIX ?= /usr/local
WHEEL_BUILD ?= build-wheel
WHEEL_DIR ?= dist

VENV := $(CURDIR)/.tools/venv
CONFIGURE = cmake --preset $(PRESET) $(CMAKE_ARGS)
BUILD = cmake --build build --parallel $(JOBS)
CTEST = ctest --output-on-failure --no-tests=error --timeout 300
SOURCES = git ls-files -z --cached --others --exclude-standard '*.[ch]pp' '*.cu' '*.cuh'
SCRIPTS = git ls-files --cached --others --exclude-standard 'bench/*.py' 'examples/*.py'

# The copy in the environment says what has been installed.
install_requirements = @cmp -s tools/$1 "$(VENV)/$1" || { set -x; $2 \
  "$(VENV)/bin/pip" install --quiet --disable-pip-version-check --no-compile -r tools/$1 && \
  cp tools/$1 "$(VENV)"; }

.PHONY: build report install wheel all test test-gpu all-sanitized sanitize browser torch lint format figures venv clean
.NOTPARALLEL:

build:
	@tools/install-packages.sh build
	$(CONFIGURE)
	$(BUILD) --target tensorjoule_cli

report: build
	build/tensorjoule report $(ARGS)

install: build
	$(BUILD) --target tensorjoule_archive
	cmake --install build --prefix "$(PREFIX:~/%=$(HOME)/%)"

# auditwheel tags it with the oldest glibc and libstdc++ that have every symbol that it uses.
wheel: venv
	@tools/install-packages.sh build
	$(call install_requirements,requirements-wheel.txt)
	rm -rf "$(WHEEL_BUILD)/unaudited"
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) "$(VENV)/bin/pip" wheel . --verbose --no-deps \
	  --disable-pip-version-check --no-build-isolation --wheel-dir "$(WHEEL_BUILD)/unaudited" \
	  --config-settings=build-dir="$(WHEEL_BUILD)" --config-settings=tensorjoule.portable=true
	PATH="$(VENV)/bin:$$PATH" auditwheel repair --wheel-dir "$(WHEEL_DIR)" \
	  "$(WHEEL_BUILD)"/unaudited/*.whl

# The tests and the Python package too.
all: venv
	@tools/install-packages.sh build test
	$(CONFIGURE) -DTENSORJOULE_PYTHON=ON -DPython_EXECUTABLE="$(VENV)/bin/python"
	$(BUILD)

test: export TENSORJOULE_OFFLINE = 1
test: all
	$(CTEST) --test-dir build
	PYTHONPATH="$(CURDIR)/build/python" "$(VENV)/bin/pytest"

# A skip fails, so it installs every library that a test asks for.
test-gpu: all torch
	$(call install_requirements,requirements-gpu.txt)
	"$(VENV)/bin/python" tools/test-gpu build $(ARGS)

# Clang compiles this build sooner than GCC does.
all-sanitized:
	@tools/install-packages.sh build test
	@tools/install-packages.sh clang22
	CXX=$$(command -v clang++-22 || echo c++) cmake --preset sanitize
	cmake --build build-sanitize --parallel $(JOBS)

sanitize: all-sanitized
	$(CTEST) --test-dir build-sanitize --parallel $(JOBS)

# What the tests of the report's page need; without it they are skipped.
browser: venv
	@tools/install-packages.sh browser
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check playwright==1.66.1

# PyTorch and the trainers; without them their tests are skipped.
torch: venv
	$(call install_requirements,requirements-torch.txt)

# mypy reads the package where the build lays it out, beside the generated stubs.
lint: all torch
	@tools/install-packages.sh lint
	@tools/install-packages.sh clang22
	$(SOURCES) | xargs -0 clang-format --dry-run --Werror
	tools/check_layers.py
	"$(VENV)/bin/python" -m tools.figures --check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/mypy" build/python/tensorjoule tools tools/test-gpu $$($(SCRIPTS))
	tools/compile_singly.py --jobs $(JOBS) $(if $(NEWEST),--newest $(NEWEST))
	tools/tidy.py --jobs $(JOBS)

format: venv
	@tools/install-packages.sh lint
	$(SOURCES) | xargs -0 clang-format -i
	"$(VENV)/bin/ruff" format

# Rewrites the tables of README.md and docs/ from results/.
figures: build
	$(PYTHON) -m tools.figures

venv:
	@tools/install-packages.sh python
	$(call install_requirements,requirements.txt,$(PYTHON) -m venv --clear "$(VENV)" &&)

clean:
	rm -rf build build-sanitize build-wheel
