PYTHON_VERSION := $(shell cat .python-version)
PYTHON := python$(PYTHON_VERSION)
BIN := .venv/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraint requirements.txt --editable
RUNTIME_STAMP := .venv/runtime.stamp
DEV_STAMP := .venv/dev.stamp
SOURCE_DIRECTORIES := chartchat cli docs_index projects tools
SYMLINK_TREE := build/shape
PROXY := build/proxy/bin/litellm

.PHONY: demo test lint test-live bench gallery reference lock $(SYMLINK_TREE)

demo: $(RUNTIME_STAMP)
	CHARTCHAT_HOME=build/demo $(BIN)/chart-chat ask --model builtin chartchat/sample/sales.csv \
		"total revenue by product" "split it by channel" "only 2025" -o demo.png

# uv installs the dependencies about ten times faster than pip.
$(UV): .python-version
	$(if $(shell $(PYTHON) --version 2>/dev/null),,$(error Install Python $(PYTHON_VERSION), so that $(PYTHON) is on your PATH))
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint requirements.txt uv

$(RUNTIME_STAMP): $(UV) pyproject.toml requirements.txt
	$(INSTALL) .
	touch $@

$(DEV_STAMP): $(UV) pyproject.toml requirements.txt
	$(INSTALL) '.[dev]'
	touch $@ $(RUNTIME_STAMP)

test: $(DEV_STAMP)
	$(BIN)/pytest -q -n 2

lint: $(DEV_STAMP) $(SYMLINK_TREE)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(SYMLINK_TREE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p chartchat
	cd $(SYMLINK_TREE) && ../../$(BIN)/lint-imports ../../pyproject.toml

# mypy and import-linter ignore the package-dir mapping, so they read symlinks in the layout of the installed package.
$(SYMLINK_TREE):
	rm -rf $@/chartchat && mkdir -p $@/chartchat
	ln -s $(addprefix $(CURDIR)/,$(filter-out %/__pycache__,$(wildcard chartchat/*)) $(filter-out chartchat,$(SOURCE_DIRECTORIES))) $@/chartchat

test-live: $(DEV_STAMP) $(PROXY)
	$(INSTALL) '.[dev,live]'
	LITELLM_PROXY=$(abspath $(PROXY)) $(BIN)/pytest -q -m live

# The proxy pins its own dependencies, so it has its own environment. Its version is that of the LiteLLM library.
$(PROXY): $(UV) requirements.txt
	$(UV) venv --quiet --clear --python $(PYTHON) build/proxy
	$(UV) pip install --quiet --python build/proxy 'litellm[proxy]==$(shell sed -n 's/^litellm==//p' requirements.txt)'

bench: $(DEV_STAMP)
	$(INSTALL) '.[dev,bench]' --compile-bytecode
	$(BIN)/python -m compileall -q $(SOURCE_DIRECTORIES)
	$(BIN)/python tests/benchmarks/run.py $(ONLY)

gallery: $(RUNTIME_STAMP)
	$(BIN)/python scripts/make_gallery.py

reference: $(RUNTIME_STAMP)
	$(BIN)/typer chartchat.cli.commands.app utils docs --name chart-chat --title "Command reference" --output docs/cli.md

lock: $(UV)
	$(UV) pip compile --quiet --upgrade --all-extras --no-header --no-annotate --python $(BIN)/python \
		pyproject.toml --output-file requirements.txt
