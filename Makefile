# Every target sets up what it needs in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python
PYTEST = $(RUN) -m pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-all test-slow lint docs fuzz libraries mutate matrix bench bench-quick bench-packages figures

demo: $(VENV)/.core
	@$(RUN) examples/ripples.py
	@echo
	@$(RUN) examples/edit_distance.py
	@echo
	@$(RUN) examples/next_word.py $(ARGS)

test: $(VENV)/.test
	$(PYTEST) -m "not thorough and not slow" $(ARGS)

test-all: $(VENV)/.test
	$(PYTEST) $(ARGS)

test-slow: $(VENV)/.test
	$(RUN) -m pytest -m slow $(ARGS)

lint: $(VENV)/.lint
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

# The pages link to files beside their folder, so the site is built from a copy of them all.
docs: $(VENV)/.docs
	rm -rf build/manual && mkdir -p build/manual
	cp -R README.md CHANGELOG.md LICENSE docs examples build/manual
	$(RUN) -m mkdocs build --strict

fuzz: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/fuzz.py --calls 100000 --dtypes f4 i4 c8 U2 --low-limits --every-rule $(ARGS)
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/fuzz.py --calls 3000 --dtypes all $(ARGS)
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/fuzz.py --calls 1000 --dtypes f4 i2 "M8[s]" --njit $(ARGS)
	$(RUN) tests/fuzz.py --calls 10000 --dtypes f4 i4 $(ARGS)  # Repeated calls launch kernels only unchecked.
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/programs.py --low-limits
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/whole_programs.py --low-limits
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/programs.py --first 10000 --programs 200
	NUMBA_BOUNDSCHECK=1 $(RUN) tests/whole_programs.py --first 10000 --programs 200
	$(RUN) tests/loop_programs.py --programs 20000
	$(RUN) tests/time_loops.py --programs 2000

libraries: $(VENV)/.libraries
	$(RUN) tests/libraries.py $(ARGS)

mutate: $(VENV)/.test
	$(RUN) tools/mutate.py $(ARGS)

matrix:
	bash .ci/matrix $(ARGS)

bench: $(VENV)/.bench
	$(RUN) -m bench race $(if $(GROUP),--group $(GROUP),--write)

bench-quick: $(VENV)/.core
	$(RUN) -m bench race --numpy-only --processes 1 $(if $(GROUP),--group $(GROUP))

figures: $(VENV)/.bench $(VENV)/.packages
	for part in race whole_programs stencil loops packages scripts jit_costs layers cores sweep elementwise dropin njit accuracy memory startup cluster; do $(RUN) -m bench $$part --write || exit; done

bench-packages: $(VENV)/.packages
	$(RUN) -m bench packages $(ARGS)

$(VENV)/.core: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet --editable .
	touch $@

$(VENV)/.%: $(VENV)/.core
	$(RUN) -m pip install --quiet --editable ".[$*]"
	touch $@
