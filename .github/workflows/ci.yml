name: CI

on:
  push:
    branches: [main]
    tags: ["*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Debian 12 has the project's clang-format, and a glibc old enough for Ubuntu 22.04.
  build:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      options: --init
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: checks
            command: .ci/run
          - name: wheel
            command: tools/install-packages.sh build cache && make wheel
    env:
      CCACHE_MAXSIZE: 1G
      LANG: C.UTF-8
    steps:
      - name: Install Git, without which the checkout has no commits
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the lint step asks which files changed last
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/tensorjoule-*
          key: ${{ matrix.name }}-${{ github.sha }}
          restore-keys: ${{ matrix.name }}-
      - run: ${{ matrix.command }}
      - if: matrix.name == 'wheel'
        uses: actions/upload-artifact@v7
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  try-wheel:
    name: wheel on ${{ matrix.image }}
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    container: ${{ matrix.image }}
    strategy:
      matrix:
        image: ["ubuntu:22.04", "debian:13"] # Python 3.10 and 3.13
    env:
      DEBIAN_FRONTEND: noninteractive
      TENSORJOULE_OFFLINE: 1
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: wheel
      - run: |
          apt-get update
          apt-get install --yes --no-install-recommends python3-venv
          python3 -m venv venv
          venv/bin/pip install ./*.whl
          venv/bin/python -c "import tensorjoule as tj; print(tj.grid.gemm(16))"
          venv/bin/tensorjoule report
