# ARGS="--quick --only orders"  passes options; ARGS=--help lists them.

.PHONY: bench

bench: setup ## Measure Earmark beside its baselines, and write docs/performance.md
	@$(MAKE) --no-print-directory build/baselines/ready || echo "Going on without DBOS and Absurd."
	$(PYTHON) -m bench $(ARGS)

build/baselines/ready: bench/requirements.txt
	$(PYTHON) -m venv --clear build/baselines
	build/baselines/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
