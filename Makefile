PYTHON ?= python3
DATA ?= data

# Two environments, so that the demo never waits for torch to download.
RUN := .venv/bin
DEV := .venv-dev/bin

.PHONY: help demo kafka test lint format chaos bench model

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "%-8s %s\n", $$1, $$2}' Makefile

demo: .venv/installed ## Send a few threads through Kafka and the worker, and show their scores
	@$(RUN)/hiniku demo

kafka: .venv/installed ## Run Apache Kafka on 127.0.0.1:9092 (needs Java 17 and Maven)
	@$(RUN)/python -m tools.kafka

test: .venv-dev/installed ## Run every test
	OMP_NUM_THREADS=1 $(DEV)/pytest -n 3 --dist loadfile $(TESTS)

lint: .venv-dev/installed ## Check style and types
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy

format: .venv-dev/installed ## Fix what ruff can
	$(DEV)/ruff check --fix .
	$(DEV)/ruff format .

chaos: .venv-dev/installed ## Run the long fault, restart and soak tests on real Kafka
	$(DEV)/python -m benchmarks.chaos

bench: .venv-dev/installed ## Measure speed beside the alternatives; DATA is the data folder
	$(DEV)/python -m benchmarks $(DATA)

model: .venv-dev/installed ## Rebuild the default model into runs/; DATA is the data folder
	PATH="$(CURDIR)/$(DEV):$$PATH" training/recipes/hiniku-small.sh $(DATA) runs

.venv/installed: pyproject.toml
	@echo "Installing Hiniku into .venv..." >&2
	@$(PYTHON) -m venv .venv
	@$(RUN)/pip install --quiet --editable . >&2
	@touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	$(DEV)/pip install --quiet --editable ".[dev]"
	@touch $@
