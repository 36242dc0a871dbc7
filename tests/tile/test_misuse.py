"""A misuse of the tiles is one compile error, and the error is a sentence."""

import os
import re
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"

PRELUDE = """
#include "tegula/gemm/linear_epilogue.hpp"
#include "tegula/gemm/specialized.hpp"
using namespace tegula;
template <int Rows, int Cols, class T = bf16> using Shared = SharedTile<T, Rows, Cols>;
template <int Rows, int Cols, class T = bf16> using Registers = RegisterTile<T, Rows, Cols>;
template <int Rows, int Cols> using GroupSum = RegisterTile<float, Rows, Cols, WarpGroup>;
template <class T> T& any();
"""

MISUSES = [
    ("mma_abt(any<GroupSum<64, 64>>(), any<Shared<64, 64>>(), any<Shared<64, 32>>());", "must have the same depth"),
    ("mma_ab(any<GroupSum<64, 64>>(), any<Shared<128, 64>>(), any<Shared<64, 64>>());", "rows must equal A's m"),
    ("mma_atb(any<GroupSum<64, 64>>(), any<Shared<64, 64>>(), any<Shared<64, 128>>());", "columns must equal B's n"),
    ("mma_abt(any<GroupSum<64, 64>>(), any<Shared<64, 64>>(), any<Shared<64, 64, fp16>>());", "one element type"),
    ("mma_abt(any<Registers<16, 16>>(), any<Registers<16, 16>>(), any<Registers<16, 16>>());", "tile of float"),
    (
        "mma_abt(any<Registers<16, 16, float>>(), any<Shared<16, 16>>(), any<Registers<16, 16>>());",
        "B must be a shared",
    ),
    ("mma_ab(any<Registers<16, 16, float>>(), any<Registers<16, 16>>(), any<Registers<16, 16>>());", "run along k"),
    ("mma_abt(any<GroupSum<64, 16>>(), any<Shared<64, 64>>(), any<Shared<16, 64>>());", "n to be a multiple of 32"),
    ("load(any<Registers<16, 32>>(), any<Shared<32, 32>>());", "must have one shape"),
    ("load(any<Registers<16, 16>>(), any<GlobalView<float>>(), {});", "one element type"),
    ("store(any<GlobalView<const bf16>>(), any<Registers<16, 16>>(), {});", "the global view is read-only"),
    ("load(any<Shared<16, 16>>(), any<GlobalView<bf16>>(), {});", "name the threads that share the copy"),
    ("store(any<GlobalView<bf16>>(), any<Shared<16, 16>>(), {});", "name the threads that share the copy"),
    ("convert(any<Registers<16, 16>>(), any<Registers<16, 32, float>>());", "one shape, order and group"),
    ("exp(any<Registers<16, 16, double>>(), any<Registers<16, 16, double>>());", "is computed in double"),
    ("sum(any<PerRow<Registers<32, 16>>>(), any<Registers<16, 16>>());", "must have the tile's length"),
    ("GroupSum<96, 64> sum;", "a multiple of 16 for each warp"),
    ("Shared<16, 12> tile(0);", "a multiple of 16 bytes long"),
    ("(void)any<Shared<64, 64>>().row_slice<48>(0);", "must divide the tile's rows"),
    ("load_async(any<Shared<64, 64>>(), any<BulkView<Shared<32, 64>>>(), {}, {});", "made for another type of tile"),
    ("load_async(any<Shared<64, 64>>(), any<BulkView<Shared<64, 64>, {}, 2>>(), {}, {});", "as many parts as"),
    (
        "constexpr GemmConfig c{.rows = 256, .consumers = 4}; SpecializedGemm<bf16, c, LinearEpilogue<bf16, c>> g;",
        "for one to three consumers",
    ),
    ("struct S { float plain; }; (void)shared_bytes<S>;", "each member must be a SharedTile"),
    (
        "struct K { struct Arguments {}; using Shared = ::Shared<512, 256>; enum { threads = 32 };"
        "  static void run(Arguments, Shared) {} }; TEGULA_KERNEL(k, K);",
        "more than a block has",
    ),
]


def errors(statement: str, target: str = "SM90", types: str = "") -> list[str]:
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}"]
    done = subprocess.run(
        [*compiler, f"-DTEGULA_TARGET_{target}", "-xc++", "-"],
        input=f"{PRELUDE}{types}\nvoid use() {{ {statement} }}\n",
        capture_output=True,
        text=True,
        check=False,
    )
    found = re.findall(r"error: (.*)", done.stderr)
    assert bool(found) == (done.returncode != 0)
    return found


@pytest.mark.parametrize(("statement", "sentence"), MISUSES, ids=[sentence for _, sentence in MISUSES])
def test_a_misuse_is_one_sentence(statement: str, sentence: str) -> None:
    [error] = errors(statement)
    assert sentence in error


def test_what_a_target_lacks_is_one_sentence_there_and_no_error_elsewhere() -> None:
    product = "mma_abt(any<GroupSum<64, 64>>(), any<Shared<64, 64>>(), any<Shared<64, 64>>());"
    assert errors(product) == []
    [error] = errors(product, "GFX942")
    assert "this target cannot multiply shared tiles" in error


PINNED = """
using Sum = WaveTile<float, 32, 32, Pin{RegisterFile::vector, 0}>;
template <int First, RegisterFile file = RegisterFile::vector> using In = WaveTile<bf16, 32, 32, Pin{file, First}>;
"""


@pytest.mark.parametrize(
    ("statement", "sentence"),
    [
        ("WaveTiles<Sum, In<16>, In<24>, In<0, RegisterFile::accumulator>> tiles;", None),
        ("WaveTiles<Sum, In<24>, In<12>> tiles;", "two tiles are pinned to the same register"),
        ("(void)products(any<Sum>(), any<In<16>>(), any<In<20>>());", "two tiles are pinned to the same register"),
        ("(void)products(any<Sum>(), any<In<16>>(), any<WaveTile<bf16, 32, 32>>());", "must be pinned, or none"),
        ("WaveTiles<In<252>> tiles;", "end within the file's 256"),
        ("(void)reads(any<In<16>>(), any<OperandTile<bf16, 32, 32, Order::col_major>>());", "must run along k"),
    ],
)
def test_wave_tiles_refuse_what_would_go_wrong_on_the_chip(statement: str, sentence: str | None) -> None:
    found = errors(statement, "GFX942", PINNED)
    assert [sentence in error for error in found] == ([True] if sentence else [])
