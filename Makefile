# Variables are set on the command line: make reproduce LMAX=50 DATA=~/scans
# Only LMAX is also taken from the environment, where the other names may mean something else.
BOOK_VARIABLES := DATA LMAX SEED PEOPLE SHOW_FACES SCHEDULER CHAPTER OUT
VARIABLES := $(BOOK_VARIABLES) PORT RAP3DF RAP3DF_V2 ICT PYTHON
given = $(filter command $(if $(filter LMAX,$(1)),environment),$(origin $(1)))
$(foreach name,$(filter-out $(VARIABLES),$(.VARIABLES)),$(if $(call given,$(name)),\
  $(error no variable is named $(name); choose from $(VARIABLES))))

# Values reach the shell through the environment and unexpanded, so that they stay text.
# Make 3.81, which macOS ships, cannot override and export in one statement.
$(foreach name,$(VARIABLES),\
  $(eval override $(name) := $$(if $$(call given,$(name)),$$(value $(name)))))
export $(VARIABLES)
option = $(if $($(2)),--$(1)="$$$(2)")

BIN := .venv/bin
UV := .venv/uv/bin/uv
READY := .venv/installed
BUILD = $(BIN)/python -m book.builder $(call option,out,OUT)
PARAMETERS = $(call option,data,DATA) $(call option,lmax,LMAX) $(call option,seed,SEED) \
  $(call option,people,PEOPLE) $(call option,show-faces,SHOW_FACES) \
  $(call option,scheduler,SCHEDULER) $(call option,chapter,CHAPTER)

.PHONY: help reproduce serve test lint reference benchmark accuracy template lock clean

help: ## list the commands and the chapters
	@sed -n 's/^\([a-z]*\):.* ## /  make \1|/p' Makefile | awk -F'|' '{printf "%-18s%s\n", $$1, $$2}'
	@echo "make reproduce takes $(BOOK_VARIABLES), as in LMAX=50"
	@echo "chapters: $(sort $(basename $(notdir $(wildcard notebooks/*.ipynb))))"

reproduce: $(READY) ## run the notebooks, and build book/_build/html and results/
	@$(BUILD) $(PARAMETERS)

serve: $(READY) ## serve the built book on localhost: at port 8000 if it is free, or at PORT
	@exec $(BIN)/python -m book.serve $(call option,out,OUT) $(call option,port,PORT)

test: $(READY) ## run the tests
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	  $(BIN)/python -m pytest -ra -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

lint: $(READY) ## check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

reference: $(READY) ## build the book, and renew data/reference from its tables
	@$(BUILD) $(PARAMETERS) --renew

benchmark: $(READY) ## measure speed, for the manual's performance page
	$(BIN)/python -m benchmarks.speed

accuracy: $(READY) ## measure accuracy on your downloads: RAP3DF=folder RAP3DF_V2=folder ICT=folder
	$(BIN)/python -m benchmarks.accuracy $(call option,rap3df,RAP3DF) \
	  $(call option,rap3df-v2,RAP3DF_V2) $(call option,ict,ICT)

template: $(READY) ## learn the template, prior and detector that ship with the package
	$(BIN)/python -m scripts.learn_template

lock: $(READY) ## rewrite requirements.lock, with the latest releases that pyproject.toml allows
	$(UV) pip compile pyproject.toml --quiet --all-extras --universal --upgrade \
	  --no-header --no-annotate --output-file requirements.lock

clean: $(READY) ## delete the book, its tables and earlier runs; without OUT, the scan cache too
	@$(BUILD) --clean

# uv finds the Python that .python-version names, and downloads it if the machine has none.
$(UV): .python-version
	@rm -rf .venv
	@"$${PYTHON:-python3}" -m venv .venv/uv
	@.venv/uv/bin/pip install -q --disable-pip-version-check uv

$(READY): requirements.lock $(UV)
	@echo "setting up .venv: this takes a few minutes, once" >&2
	@test -x $(BIN)/pip || $(UV) venv -q --seed --allow-existing $(call option,python,PYTHON) .venv
	@$(BIN)/python -m pip install -q --disable-pip-version-check --no-deps -r requirements.lock -e .
	@touch $@
