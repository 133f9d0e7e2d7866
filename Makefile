PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv --system-certs
# Compiled here, since under PYTHONDONTWRITEBYTECODE every process would do it again.
INSTALL := $(UV) pip install --python $(BIN)/python --compile-bytecode --constraints requirements.lock
LOCKED_EXTRAS := boosting grammar s3 word2vec
# Gensim has no wheel for Python 3.14.
UNAVAILABLE_EXTRAS = $(shell $(BIN)/python -c 'import sys; print("word2vec" * (sys.version_info >= (3, 14)))')

.PHONY: demo test lint lock docs check-git-install check-wheel check-lowest check-compose install setup extras redis

demo: install redis
	$(BIN)/classmark demo

# On inputs this small, the numeric libraries' threads only take time from the servers under test.
test: export OMP_NUM_THREADS = 1
test: setup redis $(if $(CI),extras)
ifdef CI
	$(BIN)/pytest -n auto
else
	@echo "Leaving out the tests that download models or need the extras; run all with: make extras && $(BIN)/pytest -n auto"
	$(BIN)/pytest -n auto -m "not encoder and not extras"
endif

lint: extras
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the versions in the file; `make lock UPGRADE=--upgrade` takes the newest.
lock: $(BIN)/uv
	$(UV) pip compile pyproject.toml $(LOCKED_EXTRAS:%=--extra %) --group dev --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock $(UPGRADE)

docs: setup
	$(BIN)/python -m docs.generate

check-git-install: redis
	deploy/check_wheel.sh git

check-wheel: redis
	deploy/check_wheel.sh

check-lowest: redis
	deploy/check_lowest.sh

# Needs root and docker-compose, and fails without. Namespaces keep the stack's fixed ports and its processes to itself.
check-compose: export STORAGE_DRIVER = vfs
check-compose: export CI = true
check-compose: setup
	deploy/install_system.sh buildah debootstrap iproute2 postgresql redis-server
	deploy/build_without_docker.sh --build-arg WITH_ENCODER=$(CLASSMARK_WITH_ENCODER)
	unshare --net --pid --fork --kill-child --mount-proc \
		sh -c 'ip link set lo up && $(BIN)/pytest tests/deployment/check_compose.py'

# Only what classmark needs to run.
install: .venv/installed

# Also the tools for development, and the extras that need no PyTorch.
setup: .venv/installed-for-development

# Those that need PyTorch, whose CUDA build takes gigabytes. pip's own settings can point at the CPU build.
extras: setup
	$(BIN)/python -m pip install --quiet --constraint requirements.lock torch==2.13.0 safetensors

redis: install
	@echo "Looking for Redis 7 or newer"
	@$(BIN)/python -c 'from classmark_cli.service.redis_program import find_server; print(find_server())' 2>/dev/null \
		|| deploy/install_system.sh redis-server

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q shared api worker cli
	@echo "Compiling the extractor, so that the first web page need not wait for it"
	$(BIN)/python -c 'from classmark_worker import pages; pages.compile_extractor()'
	@touch $@

.venv/installed-for-development: .venv/installed
	$(INSTALL) --requirements pyproject.toml --group dev \
		$(addprefix --extra ,$(filter-out $(UNAVAILABLE_EXTRAS),$(LOCKED_EXTRAS)))
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed; name one with PYTHON=...")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || deploy/install_system.sh python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
