PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Where torch's CPU build comes from on Linux with no GPU. Empty takes PyPI's, which has CUDA.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
EXTRAS := dev,gym,postgres,ray,tensorboard,view
# An environment that exists keeps its own Python.
install_into = $(if $(wildcard $(1)/bin/pip),$(1)/bin/python,$(PYTHON)) tests/tools/install.py \
	--torch-index="$(TORCH_INDEX)" $(1)
LOWEST_TESTS := tests/api tests/lifecycle/test_configuration.py \
	$(addprefix tests/cli/test_,commands.py outputs.py showing.py) \
	tests/cli/test_viewer.py::test_every_request_needs_the_token_and_a_local_host \
	tests/cli/test_viewer.py::test_curves_mark_the_branch_point_and_zoom_together \
	tests/storage/test_catalogue.py tests/storage/test_released_formats.py \
	tests/lifecycle/test_daemon.py::test_quiet_hours_and_a_low_disk_hold_a_life_until_its_time_is_up

.PHONY: start test install check lint wheel-check lowest reference fixture soak physics-soak fairness long-life long-view new-toy

start: $(VENV)/.installed-view  ## Begin or continue a life; ARGS="NAME --preset tiny" passes options on
	$(BIN)/uema-agent start --body mimo $(ARGS)

test: install  ## Run the tests; ARGS passes options on to pytest
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

install: $(VENV)/.installed  ## Install every extra, and the tools for development

$(VENV)/.installed-view: pyproject.toml constraints.txt tests/tools/install.py
	@$(call install_into,$(VENV)) view
	@touch $@

$(VENV)/.installed: pyproject.toml constraints.txt tests/tools/install.py
	@$(call install_into,$(VENV)) $(EXTRAS)
	@touch $@ $(VENV)/.installed-view

check: lint test wheel-check

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: install  ## Build the wheel, and live a short life from it outside the checkout
	$(BIN)/python -m tests.tools.wheel_check

lowest:  ## Install the lowest declared versions apart, and run the tests that use each library
	@$(call install_into,$(VENV)/lowest) $(EXTRAS) --lowest
	$(VENV)/lowest/bin/pytest -n 2 --dist loadfile $(or $(ARGS),$(LOWEST_TESTS))

reference: install  ## Write the table of settings into docs/configuration.md
	$(BIN)/python -m tests.tools.settings_reference

fixture: install  ## Store a tiny life in the present format under tests/fixtures
	$(BIN)/python -m tests.tools.format_fixture

soak: install  ## Kill daemons, branches and migrations 200 times
	$(BIN)/python -m tests.tools.soak $(ARGS)

physics-soak: install  ## Treat the crib's physics roughly at every age, and report the extremes
	$(BIN)/python -m tests.tools.physics_soak $(ARGS)

fairness: install  ## Count the grasps and rolls of a controller that is given the truth
	$(BIN)/python -m tests.tools.fairness $(ARGS)

long-life: install  ## Measure what a life costs at 100,000 and at 1,000,000 ticks
	$(BIN)/python -m tests.tools.long_life $(ARGS)

long-view: install  ## Time the viewer and the queries on ARGS=NAME, stretched to a million ticks
	$(BIN)/python -m tests.tools.long_view $(ARGS)

new-toy: install  ## Measure how fast each of ARGS="NAME@TICK ..." learns a toy that it never saw
	$(BIN)/python -m tests.tools.new_toy $(ARGS)
