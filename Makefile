# Each target first installs what it needs and this machine lacks, and says so.
#
#   make run         build what this machine can use, and take a checked tour of it
#   make test        every test; those that need a GPU skip themselves without one
#   make test-quick  the C++ tests but the slow ones; of the simulated chips, most have only Hopper
#   make sanitize    the C++ tests but the slowest simulations, under AddressSanitizer and UndefinedBehaviorSanitizer
#   make fuzz        a short run of libFuzzer on each reader of files, under both of those; FUZZ=--seconds=600 for more
#   make aarch64     build the library for AArch64, and run the quick tests of the CPU under qemu
#   make bench       compare with cuBLAS or hipBLAS, or with OpenBLAS where there is no GPU; BENCH holds the arguments
#   make study       build every kernel of `tegula-bench pipeline`, with CUTLASS, and run it; BENCH as above
#   make lint        formatting, clang-tidy, ruff, mypy, the layers and the symbols; FILES limits it to some files.
#                    What has passed is remembered in ~/.cache/tegula-lint; scripts/lint.py --afresh passes over that
#   make format      format the sources, or FILES
#   make nvcc        where there is no CUDA toolkit, install NVIDIA's compiler under build/

# ON fails without nvcc, or for AMD without clang 22; AUTO goes on without that GPU's code, and says so.
TEGULA_CUDA ?= AUTO
TEGULA_HIP ?= AUTO
TEGULA_WERROR ?= OFF

export TEGULA_VENV ?= $(CURDIR)/build/venv
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)
export PATH := $(PATH):/usr/local/cuda/bin:$(TEGULA_VENV)/cuda/bin

# With paths relative to the checkout, one checkout's objects serve another.
ifneq ($(shell command -v ccache),)
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CCACHE_BASEDIR ?= $(CURDIR)
endif

python := "$(TEGULA_VENV)/bin/python"
configure := cmake --preset dev -DTEGULA_CUDA=$(TEGULA_CUDA) -DTEGULA_HIP=$(TEGULA_HIP) -DTEGULA_WERROR=$(TEGULA_WERROR) \
  -DPython_EXECUTABLE=$(python)
package := build/dev/site/tegula
slow_tests := *sim_sm80:*sim_sm1*:*sim_gfx*:*sim_apple:*Subjects*sim_*:*Repeatability*sim_*:Heads/*sim_*:*Synchronisations*
slow_tests := $(slow_tests):*TileAfterTile*:*BankProbe*:FftLengths.*:*FftAccuracy*
with_openblas := TEGULA_OPENBLAS="$$(find "$(TEGULA_VENV)" -name libscipy_openblas.so)"

.PHONY: run test test-quick sanitize fuzz aarch64 bench study lint format nvcc
.NOTPARALLEL:

run:
	@scripts/setup.sh run
	@scripts/run.sh

test:
	@scripts/setup.sh test
	$(configure)
	cmake --build --preset dev
	$(with_openblas) ctest --preset dev --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)
	rm -rf $(package)
	cmake --install build/dev --prefix $(package) > /dev/null
	cmake --install build/dev --prefix $(package) --component python > /dev/null
	$(with_openblas) TEGULA_PROGRAM="$(CURDIR)/build/dev/bin/tegula" PYTHONPATH="$(CURDIR)/build/dev/site" \
	  OMP_WAIT_POLICY=passive $(python) -m pytest --numprocesses=$(CMAKE_BUILD_PARALLEL_LEVEL) --maxprocesses=4 --dist=loadfile \
	  --no-loadscope-reorder

test-quick:
	@scripts/setup.sh test-quick
	$(configure)
	cmake --build --preset dev --target tegula-tests
	$(with_openblas) build/dev/bin/tegula-tests --gtest_brief=1 --gtest_filter='-$(slow_tests)'

sanitize:
	@scripts/setup.sh test-quick
	cmake --preset sanitized
	cmake --build --preset sanitized
	ctest --preset sanitized --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)

fuzz:
	@scripts/setup.sh fuzz
	cmake -S tests/fuzz -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-22
	cmake --build build/fuzz
	python3 tests/fuzz/run.py build/fuzz/tegula-fuzz $(FUZZ)

aarch64:
	@scripts/setup.sh aarch64
	cmake --preset aarch64
	cmake --build --preset aarch64
	ctest --preset aarch64 --parallel $(CMAKE_BUILD_PARALLEL_LEVEL)

bench:
	@scripts/setup.sh bench
	cmake --preset bench -DTEGULA_CUDA=$(TEGULA_CUDA) -DTEGULA_HIP=$(TEGULA_HIP)
	cmake --build --preset bench
	$(with_openblas) build/bench/bin/tegula-bench $(BENCH)

study:
	@scripts/setup.sh bench cutlass
	cmake --preset bench -DTEGULA_CUDA=ON -DTEGULA_WHOLE_STUDY=ON
	cmake --build --preset bench
	build/bench/bin/tegula-bench pipeline $(BENCH)

lint:
	@scripts/setup.sh lint
	$(configure)
	$(python) scripts/lint.py --build build/dev $(FILES)

format:
	@scripts/setup.sh lint
	$(python) scripts/lint.py --format $(FILES)

nvcc:
	@scripts/setup.sh nvcc
