#!/usr/bin/env bash
# Installs a build outside the checkout, moves it, and uses it as someone else's project would.
#
# usage: install_test.sh BUILD_FOLDER HAS_PROGRAM
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
checkout=$(cd "$here/../.." && pwd)
build=$1
cmake=${CMAKE:-cmake}
scratch=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_LIBRARY_PATH

fail() { echo "$*" >&2; exit 1; }

"$cmake" --install "$build" --prefix "$scratch/first" > /dev/null
mv first moved
if grep -rIlF -e "$checkout/" -e "$build" -e "$scratch/first" moved; then
  fail "these installed files name a folder that a user does not have"
fi

cp -r "$here/consumer" .
"$cmake" -S consumer -B consumer/build -DCMAKE_PREFIX_PATH="$scratch/moved"
"$cmake" --build consumer/build
product=$(consumer/build/consumer)
[[ $product == "19 22 43 50" ]] || fail "the consumer printed '$product'"
transpose=$(consumer/build/own_kernel)
[[ $transpose == "1 4 2 5 3 6" ]] || fail "the consumer's own kernel gave '$transpose'"

if [[ $2 == 1 ]]; then
  libraries=$(ldd moved/bin/tegula)
  [[ $libraries == *"=> $scratch/moved/"* ]] || fail "the program does not load the installed library: $libraries"
  printf '1,2\n3,4\n' > a.csv
  moved/bin/tegula matmul a.csv a.csv -o c.csv --check
else
  echo "the installed program is not tested, because this build has none"
fi
