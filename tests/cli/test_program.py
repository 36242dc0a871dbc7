import os
import re
from pathlib import Path

import numpy as np
import pytest

from program import Program


def test_the_version_is_printed(tegula: Program) -> None:
    assert re.fullmatch(r"tegula \d+\.\d+\.\d+\n", tegula.run("--version").stdout)


@pytest.mark.parametrize(("args", "topic"), [([], "devices"), (["matmul"], "--transpose-a"), (["devices"], "--json")])
def test_each_command_has_help(tegula: Program, args: list[str], topic: str) -> None:
    done = tegula.run(*args, "--help")
    assert done.returncode == 0
    assert topic in done.stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "name a command"),
        (["multiply"], "multiply"),
        (["matmul", "a.npy"], "B is required"),
        (["matmul", "a.npy", "b.npy"], "name the output with -o"),
        (["devices", "--device", "tpu"], "unknown device 'tpu'"),
    ],
)
def test_bad_usage_is_one_line(tegula: Program, args: list[str], cause: str) -> None:
    assert cause in tegula.error(*args)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent.npy", "No such file"), ("folder.npy", "a folder"), ("pipe.csv", "a pipe"), ("a.xlsx", "must end in")],
)
def test_what_is_not_a_readable_file_is_named(tegula: Program, name: str, cause: str) -> None:
    Path("folder.npy").mkdir()
    os.mkfifo("pipe.csv")
    assert re.match(f"tegula: {name}: .*{cause}", tegula.read_error(name))


def test_devices_end_with_the_cpu(tegula: Program) -> None:
    devices = tegula.report("devices")["devices"]
    assert devices[-1]["device"] == "cpu"
    assert devices[-1]["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert tegula.report("devices", "--device", "cpu")["devices"] == devices[-1:]
    assert [line.split()[0] for line in tegula.run("devices").stdout.splitlines()] == [d["device"] for d in devices]


def test_a_path_that_is_not_utf8_still_gives_json(tegula: Program) -> None:
    name = os.fsdecode(b"caf\xe9.npy")
    np.save(name, np.ones(2))
    assert tegula.report("matmul", name, name, "--check", "--device", "cpu")["a"]["file"] == "caf\ufffd.npy"


def test_a_report_that_cannot_be_printed_is_an_error(tegula: Program) -> None:
    with Path("/dev/full").open("w") as full:
        assert "cannot write to standard output" in tegula.error("--version", stdout=full)
