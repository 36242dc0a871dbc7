#!/usr/bin/env bash
# Installs what the named jobs need and this machine lacks: Debian's packages, and Python's in a virtual environment.
#
# usage: scripts/setup.sh {run|test|test-quick|fuzz|bench|cutlass|lint|nvcc|clang|aarch64}...
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${TEGULA_VENV:-$root/build/venv}

program_packages="g++ cmake ninja-build libboost-context-dev libcli11-dev libfast-float-dev libfmt-dev nlohmann-json3-dev"
test_packages="libfftw3-dev libgmock-dev libgtest-dev libmpfr-dev python3-dev git"
clang_packages="clang-22 lld-22 llvm-22"

say() { echo "setup: $*"; }
fail() { say "$@" >&2; exit 1; }
have() { command -v "$1" > /dev/null; }

# A tool counts wherever it came from; a library counts if dpkg has it.
is_present() {
  case $1 in
    g++) have "${CXX:-c++}" ;;
    cmake) have cmake ;;
    ninja-build) have ninja ;;
    python3-dev) python3 -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' 2> /dev/null ;;
    git) have git ;;
    python3) have python3 ;;
    openmpi-bin) have mpiexec ;;
    clang-22) have clang++-22 ;;
    lld-22) have ld.lld-22 ;;
    llvm-22) have llvm-objdump-22 ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2> /dev/null ;;
    *) [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2> /dev/null) == installed ]] ;;
  esac
}

install_system_packages() {
  if ! have apt-get || ! have dpkg-query; then
    say "this is not Debian or Ubuntu, so no system package is installed; the build needs your system's form of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do is_present "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0

  if [[ $(id -u) != 0 ]]; then
    have sudo || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with apt-get: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  ${updated:-false} || "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying with the lists at hand"
  updated=true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The environment keeps a copy of each list that it has been given, so an unchanged list costs nothing.
install_python_packages() {
  local list=$root/scripts/requirements/$1.txt installed=$venv/installed-$1.txt
  if cmp -s "$list" "$installed"; then return; fi
  if [[ ! -x $venv/bin/pip ]]; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
      fail "the tools need Python 3.11 or later as python3, as in Debian 12 and Ubuntu 24.04"
    python3 -m venv "$venv"
  fi
  say "installing in $venv: $(grep -v '^#' "$list" | xargs)"
  local options=(--quiet --disable-pip-version-check)
  [[ $1 != cutlass ]] || options+=(--no-deps)
  "$venv/bin/pip" install "${options[@]}" --requirement "$list"
  cp "$list" "$installed"
}

# The real HIP runtime, for the test of the loader. Of its environment, only the libraries that it loads are kept.
install_hip_runtime() {
  [[ ! -d $venv/rocm ]] && have micromamba || return 0
  say "installing in $venv/rocm: hip-runtime-amd"
  local work=$venv/rocm-download runtime
  rm -rf "$work"
  if micromamba create --quiet --yes --root-prefix "$work" --prefix "$work/env" --override-channels --channel conda-forge hip-runtime-amd; then
    runtime=$(echo "$work"/env/lib/libamdhip64.so.?)
    mkdir -p "$work/kept/lib"
    { echo "$runtime"; ldd "$runtime" | sed -n 's|.* => \(.*/rocm-download/.*\) (0x.*|\1|p'; } |
      xargs -d '\n' cp --dereference --target-directory "$work/kept/lib"
    mv "$work/kept" "$venv/rocm"
  else
    say "hip-runtime-amd could not be installed, so the test of the real HIP runtime will be skipped"
  fi
  rm -rf "$work"
}

(($# > 0)) || fail "name a job: run, test, test-quick, fuzz, bench, cutlass, lint, nvcc, clang or aarch64"
packages=""
lists=""
wants_clang=false
wants_hip_runtime=false
for job in "$@"; do
  case $job in
    run) packages+=" $program_packages" ;;
    bench) packages+=" $program_packages python3-venv" lists+=" bench" ;;
    cutlass) packages+=" python3-venv" lists+=" cutlass" ;;
    test) packages+=" $program_packages $test_packages ccache hpcc libblas-test openmpi-bin python3-venv" lists+=" test bench module" wants_clang=true wants_hip_runtime=true ;;
    test-quick) packages+=" $program_packages $test_packages python3-venv" lists+=" bench module" ;;
    lint) packages+=" $program_packages $test_packages python3-venv" lists+=" lint module" wants_clang=true ;;
    nvcc) have nvcc || packages+=" python3-venv" lists+=" nvcc" ;;
    clang) ;;
    fuzz) packages+=" $program_packages python3" clang_packages+=" libclang-rt-22-dev" ;;
    aarch64) packages+=" cmake ninja-build g++-aarch64-linux-gnu qemu-user googletest" ;;
    *) fail "unknown job '$job'; the jobs are run, test, test-quick, fuzz, bench, cutlass, lint, nvcc, clang and aarch64" ;;
  esac
done

# That is the device of AMD's driver.
if [[ -e /dev/kfd && " $* " =~ \ (run|bench)\  ]]; then wants_clang=true; fi

read -ra wanted <<< "$(xargs -n 1 <<< "$packages" | sort -u | xargs)"
((${#wanted[@]} == 0)) || install_system_packages "${wanted[@]}"
# Not every distribution has clang 22, and all but AMD's code and the fuzzers builds without it.
read -ra wanted <<< "$clang_packages"
if [[ " $* " =~ \ (clang|fuzz)\  ]]; then
  install_system_packages "${wanted[@]}" || fail "this system does not offer $clang_packages; LLVM's own packages do"
elif $wants_clang; then
  (install_system_packages "${wanted[@]}") || say "going on without $clang_packages, so with no code for AMD's GPUs"
fi
for list in $lists; do install_python_packages "$list"; done
if $wants_hip_runtime; then install_hip_runtime; fi

# The wheels put nvcc deep among Python's packages, and it finds its own files by the path that it is called by.
if [[ $lists == *nvcc* ]]; then ln -sfn "$venv"/lib/python3*/site-packages/nvidia/cu13 "$venv/cuda"; fi
