PYTHON ?= python3
export ROOMSCRIBE_DATA ?= ../shared/data
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test fuzz lint faults check-boards check-boot vision starter benchmark

demo: .venv/demo.installed
	@$(BIN)/roomscribe demo

test: .venv/all.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Spoilt files for every parser; see docs/limits.md.
fuzz: .venv/all.installed
	$(BIN)/python -m tests.fuzz --seed $(or $(SEED),0) --count $(or $(COUNT),2000) $(TARGETS)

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

# See docs/speed.md. PARTS names parts, or is `all`.
AEON_PYTHON ?= build/aeon/bin/python
MEDIAPIPE_PYTHON ?= build/mediapipe/bin/python
export AEON_PYTHON MEDIAPIPE_PYTHON
benchmark: .venv/all.installed | $(AEON_PYTHON) $(MEDIAPIPE_PYTHON)
	@$(BIN)/python -m benchmarks $(PARTS)

# These two peers need an older NumPy than we pin, so each has an environment of its own.
build/aeon/bin/python:
	$(PYTHON) -m venv build/aeon
	$@ -m pip install --quiet --editable ".[export]" aeon==1.6.0 psutil || { rm -rf build/aeon; false; }

build/mediapipe/bin/python:
	$(PYTHON) -m venv build/mediapipe
	$@ -m pip install --quiet mediapipe==0.10.21 || { rm -rf build/mediapipe; false; }

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[demo]"
	@touch $@

.venv/all.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[demo,export,dask,mkv,dev]"
	@touch $@ .venv/demo.installed
