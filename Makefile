# Every target builds what it needs under .conda/. Nothing has to be activated.
PREFIX := $(CURDIR)/.conda
BIN := .conda/bin
CONDA := $(shell for tool in micromamba mamba conda; do command -v $$tool >/dev/null && echo $$tool && break; done)
# `env create` would add the user's own channels, and some versions of conda take `nodefaults` for a channel.
FROM_CONDA_FORGE := --yes --quiet --override-channels --channel conda-forge
packages = $(shell sed -n "/^dependencies:/,\$$ s/^  - \(.*\)/'\1'/p" $(1))
ENVIRONMENT := .conda/.environment
INSTALLED := .conda/.installed
SYSTEM := $(shell uname -sm | tr ' ' -)
# Lean needs a sandbox, and so Linux. On Arm, where it has not been tried, `make .conda/.lean` asks for it.
LEAN := $(if $(filter Linux-x86_64,$(SYSTEM)),.conda/.lean)

.PHONY: setup demo lab test test-browser test-package test-studies lint notebooks reproduce bench parity fuzz

setup: $(INSTALLED) $(LEAN)

$(ENVIRONMENT): environment.yml
	@test -n "$(CONDA)" || { echo "evalkit needs micromamba, mamba or conda on PATH. Install one: https://conda-forge.org/download/" >&2; exit 1; }
	rm -rf .conda
	$(CONDA) create $(FROM_CONDA_FORGE) --prefix "$(PREFIX)" $(call packages,environment.yml)
ifneq ($(filter Linux-%,$(SYSTEM)),)
	-$(CONDA) install $(FROM_CONDA_FORGE) --prefix "$(PREFIX)" libseccomp bubblewrap
endif
	touch $@

$(INSTALLED): $(ENVIRONMENT) pyproject.toml
	$(BIN)/python -m pip install --quiet --root-user-action ignore --no-index --no-build-isolation --editable '.[notebooks,cluster]'
	$(BIN)/evalkit setup
	touch $@

.conda/.lean: environment-lean.yml $(ENVIRONMENT) | $(INSTALLED)
	rm -rf .conda/opt/lean
	$(CONDA) create $(FROM_CONDA_FORGE) --prefix "$(PREFIX)/opt/lean" $(call packages,environment-lean.yml)
	$(BIN)/evalkit setup
	touch $@

demo: $(INSTALLED)
	$(BIN)/python -m scripts.demo

# JUPYTER_PATH comes before the user's own kernels, one of which may also be called python3.
lab: setup
	JUPYTER_PATH="$(PREFIX)/share/jupyter" $(BIN)/python -m jupyterlab $(if $(filter 0,$(shell id -u)),--allow-root) \
		--LabApp.default_url=/lab/tree/notebooks/00_overview.ipynb $(OPTIONS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy

test: setup lint
	$(BIN)/python -m pytest tests --numprocesses 2 --dist loadfile
	$(BIN)/python -m pytest notebooks --numprocesses 2 --dist loadscope --nbval --nbval-current-env --nbval-sanitize-with tests/nbval.cfg

test-browser: $(INSTALLED)
	$(BIN)/python -m pytest tests/browser

test-package: $(INSTALLED)
	$(BIN)/python -m pytest tests/package --numprocesses 2

test-studies: setup
	$(BIN)/python -m pytest tests/studies --numprocesses 2

notebooks: setup
	$(BIN)/python -m scripts.refresh_notebooks
	$(BIN)/python -m scripts.reference

reproduce: setup
	$(BIN)/python -m scripts.reproduce $(if $(DAFNY_EVAL),--dafny-eval "$(DAFNY_EVAL)") $(if $(DAFNYBENCH),--dafnybench "$(DAFNYBENCH)") \
		$(if $(VERICODING),--vericoding "$(VERICODING)")

bench: setup
	$(BIN)/python -m bench.speed $(PARTS)
	$(if $(PARTS),,$(BIN)/python -m bench.mutation)

parity: $(INSTALLED)
	$(BIN)/python -m bench.parity $(if $(DAFNYBENCH),--dafnybench "$(DAFNYBENCH)")

fuzz: $(INSTALLED)
	$(BIN)/python -m bench.fuzz $(if $(DAFNYBENCH),--dafnybench "$(DAFNYBENCH)")
