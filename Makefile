PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo demo-photos test lint

run: .venv/base
	$(BIN)/python -m bc_gan.examples
	$(BIN)/python -m cls_gan.examples

demo: .venv/base
	$(BIN)/bc-gan demo

demo-photos: .venv/base
	$(BIN)/cls-gan demo

test: .venv/dev
	$(BIN)/python -m pytest -q

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@ .venv/base
