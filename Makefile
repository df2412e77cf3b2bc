# Needs only python3 and make. Without uv on the PATH, a private copy goes into .tools/.
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --locked --extra demo

.PHONY: demo test lint bench

demo: $(UV)
	$(RUN) topicplate demo --report demo.html

test: $(UV)
	$(RUN) pytest -n auto

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

# make bench DATA=folder [ONLY="sweep quality"]; docs/performance.md says what the folder holds.
bench: $(UV)
	$(RUN) --group bench python -m experiments.benchmarks "$(DATA)" $(ONLY)

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
