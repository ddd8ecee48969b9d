PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
MINUTES ?= 10
# TORCH_INDEX is the package index of another build of torch; docs/gpus.md lists them.
TORCH_BUILD := $(if $(TORCH_INDEX),$(VENV)/torch-$(notdir $(TORCH_INDEX:/=)))
PIPE_LINES = 1000000
CORPUS = $(or $(DATA),runs/multi30k-corpus)

.PHONY: help install demo test test-published gpu-check lint multi30k table3 bench bench-translation bench-training bench-data sanitize check-arm wheel

help:
	@echo "make demo       train a small translator on generated text, offline"
	@echo "make test       run the tests"
	@echo "make test-published  compare published models with Transformers (downloads 550 MB)"
	@echo "make gpu-check  try everything on this GPU, and print a table (DEVICE=cpu rehearses)"
	@echo "make multi30k   train on Multi30k (DATA=folder skips the download; MINUTES=10)"
	@echo "make table3     the paper's Table 3 on PREPARED=data (OPTIONS=--help lists more)"
	@echo "make install    set up $(VENV), as every other target does when needed"
	@echo "                (TORCH_INDEX=URL takes another build of torch: see docs/gpus.md)"
	@echo "make lint       ruff, mypy and the import rules"
	@echo "make bench      the benchmarks of docs/performance.md"
	@echo "make sanitize   the kernels' tests under AddressSanitizer"
	@echo "make check-arm  the kernels' tests for Arm under QEMU (MODEL=t5 also tries that model)"
	@echo "make wheel      a wheel for Linux with the kernels built, in dist/"

install: $(INSTALLED)

# Pip takes one build of a version for another, so it must be forced.
$(VENV)/torch-%: constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --force-reinstall --index-url "$(TORCH_INDEX)" \
		--constraint constraints.txt torch
	rm -f $(VENV)/torch-*
	touch $@

$(INSTALLED): $(TORCH_BUILD)
$(INSTALLED): setup.cfg setup.py constraints.txt $(wildcard nmt_cli/kernels/*.h nmt_cli/kernels/*/*.h)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/nmt demo -o runs/demo

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-published: install
	$(BIN)/python -m pytest -m downloads -rs tests/convert

gpu-check: install
	$(BIN)/python -m scripts.gpu_check $(if $(DEVICE),--device $(DEVICE))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

multi30k: install
	$(if $(DATA),,$(BIN)/python scripts/download_multi30k.py "$(CORPUS)")
	$(BIN)/nmt run -l en-de --train "$(CORPUS)/train" --valid "$(CORPUS)/val" \
		--test "$(CORPUS)/test_2016_flickr" --minutes $(MINUTES) -o runs/multi30k

table3: install
	$(if $(PREPARED),,$(error Name a folder from nmt preprocess: make table3 PREPARED=data))
	$(BIN)/python -m scripts.table3 "$(PREPARED)" $(OPTIONS)

# NEWS is a folder with newstest2013, newstest2014 and train; without it, the text is generated.
# MODEL and DATA are what `make multi30k` trained, and on what. EOLE is eole's program.
BENCH := $(BIN)/python -m benchmarks.translation $(if $(DEVICE),--device $(DEVICE))
NEWS_TEXT := $(if $(NEWS),--source "$(NEWS)/newstest2014.en" --vocabulary-corpus "$(NEWS)/train")
BASE := $(BENCH) $(NEWS_TEXT)
STEP = $(BIN)/python -m benchmarks.training_step --device $(DEVICE) --compile
TEST_SET = $(CORPUS)/test_2016_flickr
TRAINED = $(BENCH) --model "$(MODEL)" --source "$(TEST_SET).en.gz" --reference "$(TEST_SET).de.gz" \
	--rounds 5
T5 = $(BENCH) --published google-t5/t5-small --source "$(NEWS)/newstest2014.en" \
	--reference "$(NEWS)/newstest2014.de"

bench: bench-translation bench-training bench-data

bench-translation: install
	$(if $(NEWS),$(T5) --threads 1 --every 6)
	$(if $(NEWS),$(T5) --threads 2 --every 6)
	$(if $(NEWS),$(T5) --threads 1 --every 6 --avx2)
	$(if $(NEWS),$(T5) --threads 1 --every 60 --one-at-a-time)
	$(BASE) --threads 1 --every 12
	$(BASE) --threads 2 --every 12
	$(BASE) --threads 1 --every 100 --one-at-a-time
	$(BASE) --threads 2 --every 100 --one-at-a-time
	$(if $(MODEL),$(TRAINED) --threads 1 --also fp32)
	$(if $(MODEL),$(TRAINED) --threads 2)
	$(BIN)/python -m benchmarks.products
	$(BIN)/python -m benchmarks.command --model tests/stored/version-1/model --lines $(PIPE_LINES)
	$(BIN)/python -m benchmarks.large_model
	$(BENCH) --model runs/bench/large/model --forced-length --every 100
	$(BIN)/python -m benchmarks.imported $(NEWS_TEXT)
	$(if $(MODEL),$(BIN)/python -m benchmarks.server "$(MODEL)" "$(TEST_SET).en.gz")
	$(if $(MODEL),$(BIN)/python -m benchmarks.documents "$(MODEL)" $(DOCUMENTS))
	$(if $(MODEL),$(BIN)/python -m benchmarks.text "$(MODEL)" "$(CORPUS)/train" "$(TEST_SET)" \
		$(if $(NEWS),--news "$(NEWS)/newstest2013"))

bench-training: install
	$(if $(DATA),,$(BIN)/python scripts/download_multi30k.py "$(CORPUS)")
	$(BIN)/nmt preprocess -l en-de --train "$(CORPUS)/train" --valid "$(CORPUS)/val" \
		--test "$(TEST_SET)" --vocab-size 8000 -o runs/bench/data
	$(BIN)/python -m benchmarks.training runs/bench/data $(if $(EOLE),--eole "$(EOLE)")
	$(if $(EOLE),$(BIN)/python -m benchmarks.training runs/bench/data --eole "$(EOLE)" --to-bleu 15)
	$(if $(filter cuda%,$(DEVICE)),$(STEP))
	$(if $(filter cuda%,$(DEVICE)),$(STEP) --set train.max_tokens=16384)

bench-data: install
	$(BIN)/python -m benchmarks.ranks
	$(if $(NEWS),$(BIN)/python -m benchmarks.preprocess "$(NEWS)/train" "$(CORPUS)/train")

sanitize: install
	$(BIN)/python scripts/sanitize_kernels.py

check-arm: install
	scripts/check_arm.sh $(BIN)/python runs/arm "$(or $(MODEL),tests/stored/version-1/model)"

# The wheel holds no OpenMP runtime. The kernels find the one that torch has loaded.
wheel: install
	$(BIN)/python -m pip install --quiet auditwheel build patchelf
	rm -rf build/wheel
	$(BIN)/python -m build --outdir build/wheel
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --exclude libgomp.so.1 --wheel-dir dist \
		build/wheel/*.whl
