.PHONY: mutants

mutants: setup ## Plant one-line faults in the SQL, and show which test catches each
	$(PYTHON) -m scripts.mutants $(ONLY)
