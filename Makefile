PYTHON ?= python3
export ROOMSCRIBE_DATA ?= ../shared/data
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint faults check-boards check-boot vision starter benchmark-recognition

demo: .venv/demo.installed
	@$(BIN)/roomscribe demo

test: .venv/all.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/all.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The long fault run; see docs/faults.md. Without SEED it draws one.
KILLS ?= 200
faults: .venv/all.installed
	$(BIN)/python -m tests.faults --kills $(KILLS) $(if $(SEED),--seed $(SEED))

# Slow checks of what boards run. Each script's first lines say what it needs.
OLDEST_PYTHON ?= python3.10
check-boards: .venv/all.installed
	PYTHON=$(OLDEST_PYTHON) tests/install/check-arm.sh
	PYTHON=$(OLDEST_PYTHON) tests/install/check-oldest-python.sh

check-boot:
	tests/install/check-boot.sh

# The starter with the pose and object networks, for a camera.
vision: .venv/all.installed
	@mkdir -p build
	$(BIN)/roomscribe-export add-vision -o build/vision.bundle

# The starter bundle, from the public sets kard, hdm05 and cmu in $(ROOMSCRIBE_DATA)/motion.
starter: .venv/all.installed
	rm -rf build/starter-data
	$(BIN)/roomscribe-export starter-data "$(ROOMSCRIBE_DATA)/motion" -o build/starter-data
	$(BIN)/roomscribe-export train build/starter-data --name starter-1 -o edge/roomscribe/starter.bundle

# aeon needs an older NumPy than we pin, so this runs in an environment of its own.
benchmark-recognition:
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install --quiet --editable ".[export]" aeon==1.6.0 psutil
	build/peers/bin/python -m benchmarks.recognition $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[demo]"
	@touch $@

.venv/all.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[demo,export,dask,mkv,dev]"
	@touch $@ .venv/demo.installed
