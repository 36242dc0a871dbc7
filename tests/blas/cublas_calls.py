"""Calls cuBLAS's entry points with matrices on the host, for the build of the drop-in that has the CPU for its GPU."""

import ctypes
import itertools
import sys
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p

import numpy as np

REACHED_THE_STAND_IN = 1000
NOT_SUPPORTED = 15
ctypes.CDLL(sys.argv[1])
program = ctypes.CDLL(None)
rng = np.random.default_rng(0)


def address(array):
    return c_void_p(array.ctypes.data)


def handle(stream=0, pointer_mode=0, math_mode=0):
    return (c_int64 * 3)(stream, pointer_mode, math_mode)


def integers(dtype, *shape):
    parts = rng.integers(-9, 9, (2, *shape)).astype(float)
    return parts[0] + 1j * parts[1] if dtype is complex else parts[0].copy()


def multiply(name, dtype, turns=(0, 0), with_handle=None, compute=70):
    """The status, and whether c is right. A matrix's transpose lies as cuBLAS's does, with two more in each line."""
    m, n, k, count = 5, 4, 3, 2 if "Batched" in name else 1
    integer = c_int64 if name.endswith("_64") else c_int
    shapes = ((k, m) if turns[0] == 0 else (m, k), (n, k) if turns[1] == 0 else (k, n), (n, m))
    a, b, c = (integers(dtype, count, lines, length + 2) for lines, length in shapes)
    alpha, beta = integers(dtype, 1) + 10, integers(dtype, 1)
    x, y = ([one.mT, one, one.conj()][turn] for one, turn in zip((a[..., :-2], b[..., :-2]), turns, strict=True))
    wanted = c.copy()
    wanted[..., :-2] = alpha * np.einsum("eik,ekj->eji", x, y) + beta * c[..., :-2]

    def matrix(array):
        is_listed = "Batched" in name and "Strided" not in name
        given = [(c_void_p * count)(*map(address, array)) if is_listed else address(array)]
        given += [1 if dtype is float else 5] * ("Ex" in name) + [integer(array.shape[-1])]
        return given + [c_int64(array[0].size)] * ("Strided" in name)

    ending = [integer(count)] * ("Batched" in name) + [compute, -1] * ("Ex" in name)
    front = (handle() if with_handle is None else with_handle, *turns, *map(integer, (m, n, k)), address(alpha))
    status = getattr(program, name)(*front, *matrix(a), *matrix(b), address(beta), *matrix(c), *ending)
    return status, np.array_equal(c, wanted)


def every_entry_point():
    for (letter, dtype), suffix in itertools.product((("D", float), ("Z", complex)), ("", "_64")):
        names = [f"cublas{letter}gemm{form}" for form in ("_v2", "Batched", "StridedBatched")]
        for name in names + [f"cublasGemm{form}Ex" for form in ("", "Batched", "StridedBatched")]:
            for turns in itertools.product(range(3), repeat=2):
                assert multiply(name + suffix, dtype, turns, handle(7, turns[0] % 2)) == (0, True), (name, turns)


def what_is_not_taken():
    assert multiply("cublasGemmEx", float, compute=71) == (REACHED_THE_STAND_IN, False)
    assert multiply("cublasDgemm_v2", float, with_handle=c_void_p()) == (REACHED_THE_STAND_IN + 7, False)
    assert multiply("cublasDgemm_v2", float, with_handle=handle(math_mode=2)) == (REACHED_THE_STAND_IN + 7, False)
    assert multiply("cublasDgemm_v2", float, with_handle=handle(99, 0)) == (0, True)
    assert multiply("cublasDgemm_v2", float, with_handle=handle(99, 1)) == (NOT_SUPPORTED, False)
    x = address(np.ones(9))
    assert program.cublasDgemm_v2(handle(), 0, 0, 3, 3, 3, x, x, 3, x, 3, x, x, 2) == REACHED_THE_STAND_IN + 2


def under_auto():
    assert multiply("cublasDgemm_v2", float) == (REACHED_THE_STAND_IN + 7, False)


def with_no_gpu():
    x = address(np.ones(1))
    status = program.cublasDgemm_v2(handle(), 0, 0, 300, 300, 300, x, x, 300, x, 300, x, x, 300)
    assert status == REACHED_THE_STAND_IN + 300


def with_descriptors():
    """They are the real library's, which needs no GPU for them."""
    real = ctypes.CDLL(sys.argv[3])
    x, weight, bias, out = (integers(float, *shape) for shape in ((4, 3), (5, 3), (5,), (4, 5)))
    operation, layouts = c_void_p(), [c_void_p() for _ in range(3)]
    assert real.cublasLtMatmulDescCreate(byref(operation), 70, 1) == 0
    for layout, array in zip(layouts, (weight, x, out), strict=True):
        assert (
            real.cublasLtMatrixLayoutCreate(byref(layout), 1, *map(c_int64, (*array.shape[::-1], array.shape[1]))) == 0
        )

    def call(**attributes):
        for number, value in zip((3, 7, 8), attributes.values(), strict=True):
            assert (
                real.cublasLtMatmulDescSetAttribute(operation, number, byref(value), c_size_t(ctypes.sizeof(value)))
                == 0
            )
        one, zero = byref(ctypes.c_double(1)), byref(ctypes.c_double(0))
        operands = (one, address(weight), layouts[0], address(x), layouts[1], zero, *[address(out), layouts[2]] * 2)
        return program.cublasLtMatmul(handle(), operation, *operands, None, None, c_size_t(0), None)

    assert call(turn_a=c_int(1), epilogue=c_int(4), bias=address(bias)) == 0
    assert np.array_equal(out, np.einsum("ik,jk->ij", x, weight) + bias)
    assert call(turn_a=c_int(1), epilogue=c_int(2), bias=c_void_p()) == REACHED_THE_STAND_IN


globals()[sys.argv[2]]()
