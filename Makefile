# PG_BIN=/path/to/bin  picks another PostgreSQL.
# BIN=/path/to/venv/bin  uses an environment that you keep yourself, and skips all set-up.
# ONLY=path  narrows pgtap, pytest, test-slow and soak to some files; for mutants, give words of a name.

ifndef BIN
BIN := .venv/bin
SETUP := @scripts/setup.sh
NODE := @scripts/system_packages.sh node
else
SETUP := @true
endif

PYTHON := $(BIN)/python
PYTEST := $(PYTHON) -m pytest
export PYTHONPATH := $(CURDIR)/driver
export PG_BIN

.PHONY: help demo quick test pgtap pytest test-slow soak lint docs interface setup
.NOTPARALLEL:

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 12

demo: ## Show the engine at work on a private PostgreSQL
	$(SETUP) demo
	@$(PYTHON) -m earmark demo

QUICK_RULES := accounts orders sagas
# Some of the model, which judges every order rule, and a file for each other part.
QUICK := model/test_batch.py model/test_regressions.py sagas/test_checkout.py \
    venue/test_venue_handler.py concurrency/test_last_dollar.py upgrade/test_interface_listing.py

quick: setup ## The core rules, and the most telling Python tests, in under a minute
	@# Side by side, because pgTAP uses one core.
	$(PYTHON) -m scripts.pgtap $(addprefix tests/pgtap/,$(QUICK_RULES)) & \
	    $(PYTEST) -q $(addprefix tests/py/,$(QUICK)); code=$$?; wait $$! && exit $$code

test: setup ## The rules (pgTAP), and everything around them (pytest)
	$(PYTHON) -m scripts.pgtap & $(PYTEST) -n 2; code=$$?; wait $$! && exit $$code

pgtap: setup ## The pgTAP files alone
	$(PYTHON) -m scripts.pgtap $(ONLY)

pytest: setup ## The Python tests alone
	$(PYTEST) -n 2 $(ONLY)

test-slow: setup ## Real input, real pg_cron, packaging
	$(NODE)
	@# Three, because many of these wait for pg_cron's minute.
	$(PYTEST) -n 3 --dist worksteal -m slow $(ONLY)

soak: setup ## Long runs under faults. SOAK_SCALE=0.1 runs a tenth
	$(PYTEST) -n 2 --dist worksteal -rP --show-capture=stdout -m soak $(ONLY)

lint: setup ## ruff, mypy, sqlfluff, plpgsql_check, and that generated docs are current
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(PYTHON) -m sqlfluff lint --processes 2 --disable-progress-bar sql $(wildcard tests/pgtap)
	$(PYTHON) -m scripts.check_functions
	$(PYTHON) -m scripts.sql_reference --check

docs: setup ## Write docs/sql-reference.md from the catalog's comments
	$(PYTHON) -m scripts.sql_reference

interface: setup ## Write docs/interface.txt. It drops no line without ALLOW_REMOVALS=yes
	$(PYTHON) -m scripts.interface $(if $(filter yes,$(ALLOW_REMOVALS)),--allow-removals)

setup: ## Install what the tests need
	$(SETUP) test

-include $(wildcard */targets.mk)
