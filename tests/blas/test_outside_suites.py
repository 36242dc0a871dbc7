"""Netlib's tests and HPL, unchanged, with the log as proof that their calls reached us."""

import re
import shutil
from pathlib import Path

import pytest

from drop_in import run, taken
from loopback import ON_LOOPBACK


def netlib(name):
    found = next(Path("/usr/lib").glob(f"*/blas/{name}"), None)
    if found is None:
        pytest.skip("Netlib's tests are missing; Debian has them in libblas-test")
    return found


def is_its_kernel(kernel, method):
    return {
        "native": "ozaki" not in kernel and "exact" not in kernel,
        "exact": "exact" in kernel or "ozaki" in kernel,
    }.get(method, "exact" not in kernel)


@pytest.mark.parametrize("method", ["native", "ozaki", "exact"])
@pytest.mark.parametrize("letter", "dz")
def test_netlibs_fortran_tests_pass(letter, method, tmp_path):
    with netlib(f"{letter}blat3.in").open() as given:
        _, log = run(netlib(f"xblat3{letter}"), method=method, stdin=given, cwd=tmp_path)
    report = (tmp_path / f"{letter}blat3.out").read_text()
    assert f"{letter.upper()}GEMM  PASSED THE TESTS OF ERROR-EXITS" in report
    calls = re.search(rf"{letter.upper()}GEMM  PASSED THE COMPUTATIONAL TESTS \( *(\d+) CALLS", report)
    kernels = taken(log, f"{letter}gemm_")
    assert len(kernels) == int(calls[1]) > 10000
    assert all(is_its_kernel(kernel, method) for kernel in kernels)
    # The others have a size or an alpha of 0.
    assert method != "ozaki" or kernels.count("cpu_ozaki") > len(kernels) / 3


@pytest.mark.parametrize("letter", "dz")
def test_netlibs_c_tests_pass(letter, tmp_path):
    with netlib(f"{letter}in3").open() as given:
        report, log = run(netlib(f"x{letter}cblat3"), method="ozaki", stdin=given, cwd=tmp_path)
    assert re.search(rf"cblas_{letter}gemm +PASSED THE TESTS OF ERROR-EXITS", report)
    calls = re.findall(rf"cblas_{letter}gemm +PASSED THE (?:ROW|COLUMN)-MAJOR +COMPUTATIONAL TESTS \( *(\d+)", report)
    assert len(calls) == 2
    assert len(taken(log, f"cblas_{letter}gemm")) == sum(map(int, calls))


@pytest.mark.parametrize("method", ["ozaki", "exact"])
def test_hpl_passes_on_two_ranks(method, tmp_path):
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    if not (shutil.which("hpcc") and shutil.which("mpirun") and example.is_file()):
        pytest.skip("hpcc or its example is missing; Debian has them in hpcc")
    given = re.sub(r"(?m)^\d+( +Ns)$", r"300\1", example.read_text())
    (tmp_path / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+( +Ps)$", r"1\1", given))
    # mpirun would cut one rank's lines with the other's.
    run("mpirun", "-n", "2", "sh", "-c", "exec hpcc 2> $$.log", method=method, env=ON_LOOPBACK, cwd=tmp_path)
    first, second = (path.read_text().splitlines() for path in tmp_path.glob("*.log"))
    assert taken(first)
    assert taken(second)
    log = first + second
    report = (tmp_path / "hpccoutf.txt").read_text()
    assert re.search(r"\|\|Ax-b\|\|_oo/.* PASSED", report)
    assert all(line in report for line in ("Success=1", "HPL_N=300", "CommWorldProcs=2"))
    # The first update of the trailing matrix is as deep as a panel is wide.
    assert any(re.search(r"cblas_dgemm 220x\d+x80: taken", line) for line in log)
    assert all(is_its_kernel(kernel, method) for kernel in taken(log))
    # At that depth, exact dot products are faster than residues.
    assert {"ozaki": "cpu_ozaki", "exact": "cpu_exact"}[method] in taken(log)
    assert not any("passed on" in line for line in log)
