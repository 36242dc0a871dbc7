import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from program import PROGRAM, Program


@pytest.mark.parametrize("args", [[], ["--device", "sim:sm80"]])
def test_a_good_device_passes_every_subject(tegula: Program, args: list[str]) -> None:
    report = tegula.report("check", *args)
    assert report["device"] == (args[1] if args else tegula.report("devices")["devices"][0]["device"])
    assert report["passed"]
    assert {"attention", "matmul: batches", "matmul: views with any strides"} <= {
        subject["name"] for subject in report["subjects"]
    }
    assert all(subject["cases"] >= 2 and subject["fault"] is None for subject in report["subjects"])


def test_the_time_limit_fails_the_check_and_names_the_case(tegula: Program) -> None:
    started = time.monotonic()
    done = tegula.run("check", "--device", "sim:sm90", "--time-limit", "0.5")
    assert time.monotonic() - started < 5
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("FAILED  matmul: ")
    assert "did not finish within 0.5 s, at " in done.stdout


def test_a_crash_fails_the_check() -> None:
    command = [PROGRAM, "check", "--device", "sim:sm90", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as check:
        time.sleep(0.5)
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"PPid:\t{check.pid}\n" in status.read_text():
                    os.kill(int(status.parent.name), signal.SIGKILL)
        report = json.loads(check.communicate(timeout=120)[0])
    assert check.returncode == 1
    assert not report["passed"]
    assert "was ended by signal 9" in report["subjects"][-1]["fault"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--device", "cuda:99"], "cuda:99 is not available"),
        (["--device", "hip:99"], "hip:99 is not available"),
        (["--time-limit", "0"], "no number of seconds"),
        (["--time-limit", "nan"], "no number of seconds"),
        (["--time-limit", "2m"], "no number of seconds"),
    ],
)
def test_what_cannot_be_checked_is_bad_input(tegula: Program, args: list[str], cause: str) -> None:
    assert cause in tegula.error("check", *args)


@pytest.mark.parametrize("variable", ["TEGULA_SIM_SEED", "TEGULA_SIM_SECONDS"])
def test_a_malformed_setting_is_bad_input(tegula: Program, monkeypatch: pytest.MonkeyPatch, variable: str) -> None:
    monkeypatch.setenv(variable, "x")
    assert f"{variable} is 'x'; it must be a whole number" in tegula.error("check", "--device", "sim:sm80")
