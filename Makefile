PYTHON ?= python3
BIN := .venv/bin

define CHECK_PYTHON
import platform, sys
mac = platform.mac_ver()[0]
is_older_mac = mac and (platform.machine() != "arm64" or int(mac.split(".")[0]) < 14)
newest = 13 if is_older_mac else 14
if not (3, 11) <= sys.version_info[:2] <= (3, newest):
    sys.exit(
        f"On this machine Stacks needs Python 3.11 to 3.{newest}, not {platform.python_version()}. "
        "Name another, as in: make demo PYTHON=python3.13"
    )
endef
export CHECK_PYTHON

.PHONY: demo test lint lock platforms

demo: .venv/installed
	$(BIN)/stacks run data/sample.jsonl --workspace data/demo
	@printf '\nTo read it in a browser: $(BIN)/stacks serve --workspace data/demo\n'

test: .venv/installed
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra cluster --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock

platforms: .venv/installed
	.ci/platforms

# uv installs in a tenth of the time that pip takes.
.venv/installed: pyproject.toml requirements.lock
	@test -x $(BIN)/python || $(PYTHON) -c "$$CHECK_PYTHON"
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || { $(BIN)/python -m ensurepip >/dev/null && \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock \
		$(INSTALL_OPTIONS) -e '.[dev]'
	$(BIN)/python -m compileall -q stack_pipeline
	touch $@
