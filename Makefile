PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PACKAGES := agent api cli lifecycle migrations specialists storage

.PHONY: start test install check lint wheel-check reference fixture soak long-life long-view new-toy

start: install  ## Begin or continue a life; ARGS="NAME --preset tiny" passes options on
	$(BIN)/uema-agent start --body mimo $(ARGS)

test: install  ## Run the tests; ARGS passes options on to pytest
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,gym,postgres,ray,tensorboard,view]"
	touch $@

check: lint test wheel-check

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .links/uema
	for package in $(PACKAGES); do ln -sfn ../../$$package .links/uema/$$package; done
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: install  ## Build the wheel, and live a short life from it outside the checkout
	$(BIN)/python -m tests.tools.wheel_check

reference: install  ## Write the table of settings into docs/configuration.md
	$(BIN)/python -m tests.tools.settings_reference

fixture: install  ## Store a tiny life in the present format under tests/fixtures
	$(BIN)/python -m tests.tools.format_fixture

soak: install  ## Kill daemons, branches and migrations 200 times
	$(BIN)/python -m tests.tools.soak $(ARGS)

long-life: install  ## Measure what a life costs at 100,000 and at 1,000,000 ticks
	$(BIN)/python -m tests.tools.long_life $(ARGS)

long-view: install  ## Time the viewer and the queries on ARGS=NAME, stretched to a million ticks
	$(BIN)/python -m tests.tools.long_view $(ARGS)

new-toy: install  ## Measure how fast each of ARGS="NAME@TICK ..." learns a toy that it never saw
	$(BIN)/python -m tests.tools.new_toy $(ARGS)
