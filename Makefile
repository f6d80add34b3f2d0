PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CLUSTER := scripts/cluster/cluster.sh

.PHONY: demo test lint test-hadoop test-kerberos test-failures test-spark test-install bench bench-memory bench-spark node-env clean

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

# $(call on_cluster,SHAPE,MARKER) runs tests there. A cluster that was already running is left running.
on_cluster = $(CLUSTER) status || trap '$(CLUSTER) stop' EXIT; \
	$(CLUSTER) start $(1) && $(CLUSTER) run $(BIN)/pytest -q -m $(2)

test-hadoop: $(VENV)/.dev
	$(call on_cluster,,hadoop)

test-kerberos: $(VENV)/.dev
	$(call on_cluster,kerberos ha,kerberos)

test-failures: $(VENV)/.dev
	$(call on_cluster,three ha,failures)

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

bench-spark: $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m scripts.bench.on_spark $(ARGS)

node-env: $(VENV)/.hadoop
	$(BIN)/mrpca node-env build/node-env.tar.gz

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# .venv/.dev means that the extra `dev` is installed.
$(VENV)/.%: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

clean:
	rm -rf build
