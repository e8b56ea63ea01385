# Each target installs what it lacks, then works through CMake's presets. See docs/building.md.

PRESET ?= default
JOBS ?= $(shell nproc)
CONFIGURE = cmake --preset $(PRESET) $(CMAKE_ARGS)
BUILD = cmake --build build --parallel $(JOBS)

.PHONY: build report test lint format clean
.NOTPARALLEL:

build:
	@tools/install-packages.sh build
	$(CONFIGURE)
	$(BUILD) --target tensorjoule_cli

report: build
	build/tensorjoule report $(ARGS)

test: export TENSORJOULE_OFFLINE = 1
test:
	@tools/install-packages.sh build test
	$(CONFIGURE)
	$(BUILD)
	ctest --test-dir build --output-on-failure --no-tests=error --timeout 300

lint:
	@tools/install-packages.sh build lint
	$(CONFIGURE)
	tools/lint.sh

format:
	@tools/install-packages.sh lint
	tools/lint.sh --fix

clean:
	rm -rf build
