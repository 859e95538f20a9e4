PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint regress test-solvers

demo: $(VENV)/installed
	$(BIN)/routebench run --solver dpdp --problem vrp100

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

regress: $(VENV)/installed-dev
	PATH="$(CURDIR)/.solvers:$$PATH" $(BIN)/routebench regress

# Concorde and LKH as programs. Without them their tests skip.
test-solvers: .solvers/LKH

.solvers/LKH: tests/build_solvers.sh | $(VENV)/installed-dev
	tests/build_solvers.sh $(BIN) .solvers

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("routebench needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(VENV)/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing routebench into $(VENV); the first time takes a few minutes."
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --editable '.[dev]'
	touch $@
