# Needs only python3 and make. Without uv on the PATH, a private copy goes into .tools/.
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --locked --extra demo --extra parquet --extra sklearn

.PHONY: demo test test-slow test-long test-lowest lint bench experiments

demo: $(UV)
	$(RUN) topicplate demo --report demo.html

test: $(UV)
	$(RUN) pytest -n auto -m "not slow and not long"

test-slow: $(UV)
	$(RUN) pytest -n auto --dist loadgroup -m "slow and not long"

# What CI has no time for: every method's peak of memory, and further cases of the slow tests.
test-long: $(UV)
	$(RUN) pytest -n auto -m long

# The tests again, on the oldest release of each library that pyproject.toml allows.
test-lowest: $(UV)
	$(UV) venv --clear .tools/lowest
	$(UV) pip install --python .tools/lowest --resolution lowest-direct -e ".[demo,parquet,sklearn]"
	$(UV) pip install --python .tools/lowest --group dev
	.tools/lowest/bin/pytest -n auto -m "not slow and not long"

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

# make bench DATA=folder [ONLY="sweep quality"]; docs/performance.md says what the folder holds.
bench: $(UV)
	$(RUN) --group bench python -m experiments.benchmarks "$(DATA)" $(ONLY)

# make experiments DATA=folder [ONLY="bars kos"] rewrites the tables and figures in docs/experiments.
experiments: $(UV)
	$(RUN) python -m experiments "$(DATA)" docs/experiments $(ONLY)

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
