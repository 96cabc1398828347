PYTHON ?= python3
TIME ?= 2m
VENV := .venv

.PHONY: fuzz test check

fuzz: $(VENV)/installed
	$(VENV)/bin/spvfuzz fuzz --time $(TIME) || test $$? -eq 1  # 1 says that there are findings

test: $(VENV)/installed-dev
	$(VENV)/bin/python -m compileall -q spvfuzz  # hundreds of tests start the command
	$(VENV)/bin/pytest -n auto

check: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@
