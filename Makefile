PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CLUSTER := scripts/cluster/cluster.sh
NODE_ENV := build/node-env.tar.gz

.PHONY: demo test lint test-hadoop test-spark test-install bench bench-memory node-env clean

demo: $(VENV)/.report
	$(BIN)/mrpca fit sample_data/customers.csv -o build/demo/model.npz
	$(BIN)/mrpca transform build/demo/model.npz sample_data/customers.csv --keep customer_id -o build/demo/scores.csv
	head -n 4 build/demo/scores.csv
	$(BIN)/mrpca report build/demo/model.npz --data sample_data/customers.csv -o build/demo/report.html

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# A cluster that was already running is left running.
test-hadoop: $(VENV)/.dev $(NODE_ENV)
	$(CLUSTER) status || trap '$(CLUSTER) stop' EXIT; \
	$(CLUSTER) start && $(CLUSTER) run $(BIN)/pytest -q -m hadoop

test-spark: $(VENV)/.dev
	$(BIN)/pytest -q -m spark

test-install: $(VENV)/.dev
	scripts/check_install.sh $(PYTHON)

# For example: make bench ARGS=--quick
bench: $(VENV)/.bench
	$(BIN)/python -m compileall -q jobs pca_core
	$(BIN)/python -m scripts.bench $(ARGS)

bench-memory: $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m scripts.bench.in_memory

node-env: $(NODE_ENV)

$(NODE_ENV): scripts/node_env.sh | $(BIN)/python
	PYTHON=$(BIN)/python scripts/node_env.sh $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# .venv/.dev means that the extra `dev` is installed.
$(VENV)/.%: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

clean:
	rm -rf build
