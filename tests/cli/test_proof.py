"""A Blackwell's own kernels are off until a check has passed them. Here the simulator stands in for an unproven one."""

from pathlib import Path

import numpy as np
import pytest

SM100 = ("--device", "sim:sm100")


@pytest.fixture(autouse=True)
def unproven(tegula, monkeypatch):
    monkeypatch.setenv("TEGULA_SIM_UNPROVEN", "1")
    np.save("a.npy", np.ones((256, 256), np.float16))


def kernel(tegula):
    return tegula.report("matmul", "a.npy", "a.npy", "-o", "c.npy", *SM100)["kernel"]


def note(tegula, device="sim:sm100"):
    return tegula.report("devices", "--device", device)["devices"][0]["note"]


def test_they_are_off_at_first_and_it_says_how_to_turn_them_on(tegula):
    how = "sm100 are off, and the portable ones stand in, until `tegula check --device sim:sm100` has passed"
    assert kernel(tegula).startswith("pyramid")
    assert how in tegula.run("devices", *SM100).stdout
    assert how in tegula.run("matmul", "a.npy", "a.npy", "-o", "c.npy", "--explain", *SM100).stdout
    assert note(tegula, "sim:sm90") is None


def test_a_pass_turns_them_on_and_a_failure_or_a_hang_turns_them_off(tegula):
    assert "are now on" in tegula.report("check", *SM100)["notes"][0]
    assert kernel(tegula).startswith("blackwell")
    assert note(tegula) is None
    assert "sm120 are off" in note(tegula, "sim:sm120")

    passed = Path("tuning.txt").read_text()
    # With no time allowed it, the simulator fails every product.
    for options, env in [(("--time-limit", "0.5"), {}), ((), {"TEGULA_SIM_SECONDS": "0"})]:
        Path("tuning.txt").write_text(passed)
        done = tegula.run("check", *SM100, *options, env=env)
        assert done.returncode == 1
        assert ("did not finish" in done.stdout) == bool(options)
        assert "its own kernels are off" in done.stderr
        assert kernel(tegula).startswith("pyramid")

    Path("tuning.txt").write_text(passed.replace("simulated sm100 (4)", "simulated sm100 (5)"))
    assert kernel(tegula).startswith("pyramid")


def test_a_pass_that_cannot_be_recorded_says_so(tegula):
    Path("tuning.txt").write_text("my own notes")
    report = tegula.report("check", "--device", "sim:sm120")
    assert report["subjects"][0]["name"] == "the kernels for sm120"
    assert "stay off, since the pass cannot be recorded" in report["notes"][0]
