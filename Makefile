PYTHON ?= python3
BIN := .venv/bin
PIP := PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
MEASURE := $(BIN)/python -m benchmarks
# The tests start hundreds of processes. Without bytecode, each would compile NumPy and the rest anew.
pytest = PYTHONDONTWRITEBYTECODE= $(1)/pytest --quiet --numprocesses 3 --dist worksteal $(ARGS)

AVR_PACKAGES := arduino-builder arduino-core-avr avr-libc avrdude gcc-avr
TEST_PACKAGES := $(AVR_PACKAGES) chromium gcc git libc6-dev libelf-dev libsimavr-dev \
	mosquitto openssl prometheus python3-venv systemd udev

.PHONY: demo flash install test test-lowest lint format models benchmark soak container home-assistant esphome wheels constraints

demo: .venv/.extras
	@$(BIN)/gaswatch demo

flash: .venv/.extras
	@scripts/need-packages $(AVR_PACKAGES)
	$(BIN)/gaswatch flash $(ARGS)

install: .venv/.extras
	$(if $(filter 0,$(shell id -u)),,sudo) $(BIN)/python -B -m gaswatch install $(ARGS)

test: lint
	@scripts/need-packages $(TEST_PACKAGES)
	$(call pytest,$(BIN))

test-lowest: build/lowest/.ready
	@scripts/need-packages $(TEST_PACKAGES)
	$(call pytest,build/lowest/bin)

lint: .venv/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.tools
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

models: .venv/.extras
	@mkdir -p build
	set -e; for heater in constant cycled; do \
		$(BIN)/gaswatch simulate --scenario training --boards 60 --seed 1 --heater $$heater \
			--output build/simulated-$$heater.csv; \
		$(BIN)/gaswatch train build/simulated-$$heater.csv --datasheet-groups 'hanwei-*' \
			--output models/mq4-mq7-$$heater.npz > build/card.md; \
		mv build/card.md models/mq4-mq7-$$heater.md; \
	done

# With `make -k`, these go on after a run that fails.
benchmark: $(addprefix measure-,footprint many_nodes command_speed lag inference_speed accuracy span_gain \
	one_sensor tuners training_speed data_commands other_inputs dashboard_fleet notify_latency)

soak: $(addprefix measure-,stories year month chaos serial_fuzz)

# An installed program has its bytecode, and compiling at each start would cost time and memory.
measure-%: .venv/.tools
	@scripts/need-packages chromium faketime mosquitto
	@$(BIN)/python -m compileall -q -x /tests/ daemon .venv/lib >/dev/null || true
	$(MEASURE).$* $(ARGS)

measure-footprint measure-many_nodes: build/mqtt-io/.ready

container: .venv/.tools
	@scripts/need-packages buildah debian-archive-keyring iproute2 mmdebstrap podman
	$(if $(filter 0,$(shell id -u)),,sudo --preserve-env) $(BIN)/python -B -m tests.container $(ARGS)

home-assistant: .venv/.tools
	@scripts/need-packages iproute2 mosquitto
	$(BIN)/python -m tests.home_assistant

esphome: build/esphome/.ready
	cp examples/esphome-node.yaml build/esphome/
	printf '%s: placeholder\n' wifi_ssid wifi_password mqtt_password > build/esphome/secrets.yaml
	build/esphome/bin/esphome config build/esphome/esphome-node.yaml

wheels: .venv/.tools
	$(BIN)/python -m tests.packaging.aarch64

constraints:
	$(PYTHON) -m venv --clear build/newest
	build/newest/bin/pip install --quiet --editable '.[demo,dev,notify,train,web]'
	build/newest/bin/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gaswatch needs Python 3.11 or newer: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/need-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/.extras: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing gaswatch and its libraries in .venv"
	@$(PIP) --no-compile --editable '.[demo,notify,train,web]'
	@touch $@

.venv/.tools: .venv/.extras
	@echo "Installing the test tools in .venv"
	@$(PIP) --editable '.[dev]'
	@touch $@

# Each "NAME>=VERSION" of pyproject.toml is pinned to that version.
build/lowest/.ready: pyproject.toml
	$(PYTHON) -m venv --clear build/lowest
	grep -oE '[A-Za-z0-9_.-]+>=[0-9][0-9a-z.]*' pyproject.toml | sed 's/>=/==/' > build/lowest/pins.txt
	build/lowest/bin/pip install --quiet --prefer-binary --constraint build/lowest/pins.txt \
		--editable '.[demo,dev,notify,train,web]'
	@touch $@

build/mqtt-io/.ready:
	$(PYTHON) -m venv build/mqtt-io
	build/mqtt-io/bin/pip install --quiet mqtt-io==2.7.0
	@touch $@

build/esphome/.ready:
	$(PYTHON) -m venv build/esphome
	build/esphome/bin/pip install --quiet esphome==2026.6.5
	@touch $@
