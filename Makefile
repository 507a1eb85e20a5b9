PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lock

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

# uv installs in a tenth of the time that pip takes.
.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || { $(BIN)/python -m ensurepip >/dev/null && \
		$(BIN)/python -m pip install --quiet --disable-pip-version-check uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock -e '.[dev]'
	$(BIN)/python -m compileall -q stack_pipeline
	touch $@
