name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install PyTorch's CPU build, which spares gigabytes of CUDA libraries
        run: |
          python -m venv .venv
          .venv/bin/pip install --constraint constraints.txt torch --index-url https://download.pytorch.org/whl/cpu --no-deps
      - run: .ci/run
