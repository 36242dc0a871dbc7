"""The layer check accepts a sound tree, and names each violation planted in it."""

from pathlib import Path

import pytest

import layers

SOUND_TREE = {
    "include/tegula/core/error.hpp": "#include <string>",
    "include/tegula/isa/nvidia/copy.hpp": '#ifdef __CUDA_ARCH__\n#include <cuda.h>\nasm("nop");\n#endif',
    "include/tegula/tile/ring.hpp": '#include "tegula/isa/nvidia/copy.hpp"\n// no asm here\nauto text = "asm";',
    "include/tegula/tile.hpp": '#include "tegula/tile/ring.hpp"',
    "include/tegula/tegula.hpp": '#include "tegula/core/error.hpp"\n/* #include <cuda.h> */',
    "src/core/names.hpp": "",
    "src/plan/planner.hpp": '#include "core/names.hpp"',
    "src/ops/matmul.cpp": '#include "plan/planner.hpp"\n#include "tegula/tegula.hpp"',
    "src/CMakeLists.txt": "# never link_libraries(cublas)\ntarget_link_libraries(tegula PRIVATE dl)",
    "tests/support/errors.hpp": '#include "plan/planner.hpp"',
    "bench/peer.cpp": "#include <cublas_v2.h>",
    "bench/CMakeLists.txt": "target_link_libraries(bench PRIVATE CUDA::cublas)",
}


def violations_with(root: Path, planted: dict[str, str]) -> list[str]:
    for name, text in (SOUND_TREE | planted).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return list(layers.violations(root))


def test_a_sound_tree_passes(tmp_path: Path) -> None:
    assert violations_with(tmp_path, {}) == []


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("src/runtime/pool.cpp", '#include "plan/planner.hpp"', "not in its own layer or one above"),
        ("src/runtime/pool.cpp", '#  include "../plan/planner.hpp"', "not in its own layer or one above"),
        ("src/cpu/sum.cpp", "#include <tegula/tegula.hpp>", "not in its own layer or one above"),
        ("src/cli/main.cpp", '#include "support/errors.hpp"', "not in its own layer or one above"),
        ("include/tegula/tile/load.hpp", '#include "tegula/tile.hpp"', "not in its own layer or one above"),
        ("include/tegula/gemm/loop.hpp", '#include "core/names.hpp"', "not installed"),
        ("include/tegula/core/error.hpp", "#include <cuda_runtime.h>", "must be plain C++"),
        ("include/tegula/tile/load.hpp", 'asm volatile("nop");', "assembly"),
        ("include/tegula/gemm/loop.hpp", "__builtin_amdgcn_s_setprio(1);", "builtin"),
        ("src/kernels/gemm/a.cu", "#if defined(__CUDA_ARCH__)", "vendor or target"),
        ("src/kernels/gemm/a.cu", "#elif TEGULA_TARGET_GFX942", "vendor or target"),
        ("src/ops/matmul.cpp", "#include <cublasLt.h>", "only bench/"),
        ("tests/peer_test.cpp", "#include <cutlass/gemm.h>", "only bench/"),
        ("src/CMakeLists.txt", "target_link_libraries(tegula PRIVATE CUDA::cublas)", "only bench/"),
    ],
)
def test_a_violation_is_named_with_its_line(tmp_path: Path, name: str, text: str, complaint: str) -> None:
    [found] = violations_with(tmp_path, {name: f"\n\n{text}"})
    assert found.startswith(f"{name}:3: ")
    assert complaint in found


def test_a_new_folder_must_be_given_a_layer(tmp_path: Path) -> None:
    [found] = violations_with(tmp_path, {"src/misc/tools.cpp": ""})
    assert found.startswith("src/misc/tools.cpp: it is in no layer")
