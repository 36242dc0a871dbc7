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

cp -r "$checkout/examples" .
"$cmake" -S examples -B examples/build -DCMAKE_PREFIX_PATH="$scratch/moved"
"$cmake" --build examples/build
"$cmake" --build examples/build --target test

# The race that docs/writing-kernels.md plants.
sed -i '/No warp still reads them/d' examples/2_tiles.cu
"$cmake" --build examples/build --target 2_tiles
if report=$(examples/build/2_tiles 2>&1) || [[ $report != *"2_tiles.cu:"*": race: "* ]]; then
  fail "the planted race was not caught: $report"
fi
# The page shows the report. Which threads meet, and where, depends on the seed.
plainly() { tr '\n' ' ' | sed -E 's#[^ ]*/2_tiles#2_tiles#g; s/(offset|block|warp) [0-9,]+/\1/g'; }
shown=$(plainly < "$checkout/docs/writing-kernels.md")
[[ $shown == *"$(plainly <<< "$report")"* ]] || fail "docs/writing-kernels.md shows another report than this: $report"

if [[ $2 == 1 ]]; then
  libraries=$(ldd moved/bin/tegula)
  [[ $libraries == *"=> $scratch/moved/"* ]] || fail "the program does not load the installed library: $libraries"
  printf '1,2\n3,4\n' > a.csv
  moved/bin/tegula matmul a.csv a.csv -o c.csv --check
else
  echo "the installed program is not tested, because this build has none"
fi
