name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install -c requirements-dev.lock -e ".[test]"
      - run: python -m pytest -q -n auto -m "not (torch or browser or slow)"
      - run: python -m pm_ingest demo

  linux:
    strategy:
      fail-fast: false
      matrix:
        step: [static, heavy, package, lowest]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: matrix.step == 'static'
        uses: mamba-org/setup-micromamba@v2
      - run: .ci/${{ matrix.step }}
