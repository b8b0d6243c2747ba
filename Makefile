PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo up test kernels test-tools chaos lint install servers proto lock bench paper

demo: $(INSTALLED)
	$(BIN)/garosu demo

up: servers
	$(BIN)/garosu up --data data

# The kernels compile on one core while the other lints and downloads.
test: $(INSTALLED)
	$(MAKE) --jobs=2 kernels lint test-tools
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

kernels: $(INSTALLED)
	$(BIN)/python tests/compile_kernels.py

test-tools: servers
	$(BIN)/python deploy/install_servers.py prometheus docker-compose kustomize redis-cli chromium
	-$(BIN)/python deploy/install_servers.py minio  # Debian has none. Without it, the test of S3 skips.

chaos: servers
	$(BIN)/python tests/chaos.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

servers: $(INSTALLED)
	$(BIN)/python deploy/install_servers.py nats-server redis-server

CONTRACTS ?= shared/garosu/client/contracts.binpb
proto:
	$(BIN)/python -m grpc_tools.protoc --proto_path=proto --descriptor_set_out=$(CONTRACTS) proto/garosu/v1/*.proto

$(INSTALLED): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --require-hashes --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q shared services
	touch $@

lock: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header \
		--no-annotate --extra dev --output-file requirements.lock pyproject.toml

# Needs GAROSU_DATA: see docs/benchmarks.md.
bench: servers
	$(BIN)/python benchmarks/recognition.py
	$(BIN)/python benchmarks/calibrate.py
	$(BIN)/python benchmarks/confusing.py
	$(BIN)/python benchmarks/amsterdam.py
	$(BIN)/python benchmarks/scene.py
	$(BIN)/python benchmarks/alignment.py
	$(BIN)/python benchmarks/panoramas.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/services.py
	$(BIN)/python benchmarks/web.py

# Hours, the first time. It resumes: see docs/paper.md.
paper: $(INSTALLED)
	$(BIN)/python benchmarks/paper.py
