import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest

from program import PROGRAM, files_here

TUNE = ("tune", "--device", "cpu", "--dtype", "f32")
FILE = Path("tuning.txt")


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def entries():
    return [line.split("\t") for line in FILE.read_text().splitlines()[2:]]


def explain(tegula, *, env=None):
    """The kernel for 24x16x32 with B stored n x k, what is said of each candidate, and the warnings."""
    np.save("a.npy", np.ones((24, 32), np.float32))
    np.save("b.npy", np.ones((16, 32), np.float32))
    done = tegula.run("matmul", "a.npy", "b.npy", "--transpose-b", "--device", "cpu", "--explain", env=env)
    assert done.returncode == 0, done.stderr
    chosen = next(line for line in done.stdout.splitlines() if line.lstrip().startswith("* "))
    return chosen.strip(), done.stderr


def tuned_to_the_slowest(tegula):
    """As if the plainest kernel had won. Gives the file's text."""
    winner = tegula.report(*TUNE, "24x16x32")["shapes"][0]["kernel"]
    FILE.write_text(FILE.read_text().replace(winner, "cpu_generic"))
    return FILE.read_text()


def test_the_fastest_is_stored_and_the_planner_then_takes_it(tegula):
    assert "tuned" not in explain(tegula)[0]
    assert not FILE.exists(), "nothing tunes unasked"
    [shape] = tegula.report(*TUNE, "24x16x32")["shapes"]
    fastest = min(shape["candidates"], key=lambda one: one["seconds"])
    [(_, library, problem, kernel, microseconds)] = entries()
    assert tegula.run("--version").stdout == f"tegula {library}\n"
    assert problem == "matmul 24x16x32 f32 to f32, a by rows, b by columns, out by rows"
    assert (kernel, float(microseconds)) == (fastest["kernel"], pytest.approx(1e6 * fastest["seconds"], rel=1e-4))
    tuned_to_the_slowest(tegula)
    chosen, warnings = explain(tegula)
    assert chosen.startswith("* cpu_generic: estimated at")
    assert "tuned" in chosen
    assert not warnings
    assert "tuned" not in explain(tegula, env={"TEGULA_TUNING_FILE": ""})[0]


@pytest.mark.parametrize("field", [0, 1])
def test_another_devices_or_versions_winners_are_kept_but_not_used(tegula, field):
    text = tuned_to_the_slowest(tegula)
    FILE.write_text(text.replace(entries()[0][field] + "\t", "another\t"))
    assert "tuned" not in explain(tegula)[0]
    tegula.report(*TUNE, "24x16x32")
    assert len(entries()) == 2


def test_a_file_that_went_through_an_editor_is_read(tegula):
    FILE.write_text((tuned_to_the_slowest(tegula) + "\n# mine\n").replace("\n", " \t\n"), "utf-8-sig", newline="\r\n")
    assert "tuned" in explain(tegula)[0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-3], "it is cut short"),
        (lambda text: text + "one\ttwo\n", "line 4 is damaged"),
        (lambda text: text + "a\tb\tc\td\tnan\n", "line 4 is damaged"),
        (lambda text: text + "a\tb\t\0\td\t1\n", "line 4 is damaged"),
        (lambda text: text.replace("by rows", "\xff"), "line 3 is damaged"),
    ],
)
def test_a_damaged_file_is_ignored_with_a_warning_and_a_tuner_sets_it_aside(tegula, spoil, cause):
    FILE.write_text(damaged := spoil(tuned_to_the_slowest(tegula)), "latin-1")
    chosen, warnings = explain(tegula)
    assert "tuned" not in chosen
    assert warnings == f"tegula: {FILE.resolve()}: warning: the tuning file is ignored: {cause}\n"
    assert cause in tegula.report(*TUNE, "8x8x8")["notes"][0]
    assert len(entries()) == 1
    assert Path("tuning.txt.damaged").read_text("latin-1") == damaged


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"my notes\n", "not a tuning file"),
        (b"tegula-tuning 2\n", "not version 1"),
        (bytes(range(256)), "not a tuning"),
    ],
)
def test_a_foreign_file_is_ignored_with_a_warning_and_never_replaced(tegula, contents, cause):
    FILE.write_bytes(contents)
    assert cause in tegula.error(*TUNE, "8x8x8")
    assert files_here() == ["tuning.txt"]
    assert FILE.read_bytes() == contents
    assert cause in explain(tegula)[1]


def test_tuners_at_once_lose_nothing(tegula):
    shapes = [[f"{m}x{n}x4" for n in range(1, 9)] for m in range(1, 5)]
    tuners = [subprocess.Popen([PROGRAM, *TUNE, *some], stdout=subprocess.DEVNULL) for some in shapes]
    assert [tuner.wait(120) for tuner in tuners] == [0] * 4
    assert {entry[2].split()[1] for entry in entries()} == {shape for some in shapes for shape in some}


def test_shapes_come_from_a_file_too(tegula):
    Path("shapes.txt").write_text("# a model\n4x8x16\n\n 5x8x16 i8  # its head\n", newline="\r\n")
    report = tegula.report(*TUNE, "3x8x16", "--from", "shapes.txt", "--b-by", "rows")
    assert [shape["shape"].split(",")[0] for shape in report["shapes"]] == [
        "3x8x16 f32",
        "4x8x16 f32",
        "5x8x16 i8 to i32",
    ]
    assert "b by rows" in entries()[0][2]


@pytest.mark.parametrize(("line", "cause"), [("8x8x8 i32", "is int32"), ("16 16 16", "'16' is no shape")])
def test_a_bad_line_of_shapes_is_named_before_any_work(tegula, line, cause):
    Path("shapes.txt").write_text(f"8x8x8\n{line}\n")
    error = tegula.error(*TUNE, "--from", "shapes.txt")
    assert "shapes.txt:2: " in error
    assert cause in error
    assert files_here() == ["shapes.txt"]


@pytest.mark.parametrize("result", ["bf16", "f32"])
def test_the_rounding_of_an_integer_sum_is_not_taken_for_a_fault(tegula, result):
    assert not tegula.report("tune", "9x9x999", "--device", "cpu", "--dtype", "i8", "--out-dtype", result)["notes"]


def test_the_file_is_in_the_users_cache_by_default(tegula, monkeypatch, tmp_path):
    monkeypatch.delenv("TEGULA_TUNING_FILE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tegula.report(*TUNE, "24x16x32")
    assert Path("cache/tegula/tuning.txt").is_file()
    assert "tuned" in explain(tegula)[0]


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(tegula):
    assert not tegula.run(*TUNE, "4x4x4").stderr
    screen, terminal = pty.openpty()
    subprocess.run([PROGRAM, *TUNE, "4x4x4", "5x5x5"], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"[############------------] 1/2 5x5x5" in os.read(screen, 4096)
    os.close(screen)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "name a shape"),
        (["8x8"], "'8x8' is no shape"),
        (["8x0x8"], "is no shape"),
        (["8x8x8x8"], "is no shape"),
        (["8x8x8", "--device", "sim:sm90"], "name a real device"),
        (["1000000000x1000000000x1000000000", "--device", "cpu"], "more than half the memory"),
        (["--from", "shapes.txt"], "shapes.txt:2: 'big' is no shape"),
        (["--from", "absent.txt"], "absent.txt: cannot read"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tegula, args, cause):
    Path("shapes.txt").write_text("8x8x8\nbig\n")
    assert cause in tegula.error("tune", *args)
    assert files_here() == ["shapes.txt"]
