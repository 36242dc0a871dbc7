#!/usr/bin/env bash
# Builds the library and the program with only the code that this machine can run, and takes a checked tour of it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cuda=OFF
if nvidia-smi --list-gpus 2> /dev/null | grep -q '^GPU'; then
  if command -v nvcc > /dev/null; then
    cuda=ON
  else
    echo "run: this machine has an NVIDIA GPU but no nvcc, so the products will run on the CPU;" \
      "to use the GPU, install the CUDA 13 toolkit or run 'make nvcc'"
  fi
fi

# That is the device of AMD's driver.
hip=OFF
if [[ -e /dev/kfd ]]; then hip=AUTO; fi

# The simulated kernels are half of the build, and the tour hardly needs their speed.
cmake --preset run -DTEGULA_CUDA=$cuda -DTEGULA_HIP=$hip -DTEGULA_TWIN_OPTIONS=-Og
cmake --build --preset run

# The tour is built as a user's own program would be, by the compiler that built the library.
cached() { sed -n "s/^$1:[A-Z]*=//p" build/run/CMakeCache.txt; }
read -ra flags <<< "$(cached CMAKE_CXX_FLAGS) -std=c++20"
"$(cached CMAKE_CXX_COMPILER)" "${flags[@]}" -O1 -Iinclude examples/tour.cpp -o build/run/bin/tour \
  -Lbuild/run/lib -ltegula -Xlinker -rpath -Xlinker "$PWD/build/run/lib"

set -x
build/run/bin/tegula devices
build/run/bin/tour
