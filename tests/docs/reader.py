"""Someone who has installed Tegula in ~/.local and in Python, and types in a page's blocks one after another."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tegula
from compiled import BUILD
from excuses import EXCUSES, SMALLER
from loopback import ON_LOOPBACK
from sample_files import make_files_for

PREFIX = Path(tegula.get_include()).parent


def excuse_for(text):
    return next((excuse for excuse in EXCUSES if re.match(excuse.start, text)), None)


class Reader:
    """It works in the current folder, which is its home too."""

    def __init__(self):
        self.printed = []
        self.lacking = []
        Path(".local").symlink_to(PREFIX)
        path = os.pathsep.join([str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = os.environ | {"HOME": os.getcwd(), "PATH": path, "PYTHONPATH": str(PREFIX.parent)}

    def follow(self, block):
        if block.file:
            with Path(block.file).open("a") as file:
                file.write(block.text)
        elif block.language in ("python", "cpp", "cuda", "sh"):
            getattr(self, block.language)(block)
        else:
            assert excuse_for(block.text), f"{block}: no test accounts for this block; see tests/docs/excuses.py"

    def python(self, block):
        """In this process, since PyTorch takes seconds to import."""
        make_files_for(block.text)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile("\n" * block.line + block.text, block.page, "exec"), {})
        self.printed += printed.getvalue().splitlines()

    def cpp(self, block):
        """A block with no `main` is the body of one, which has the host API and <iostream>."""
        source = block.text
        if "int main(" not in source:
            includes = re.findall(r"^#include .*", source, re.MULTILINE) or ["#include <tegula/tegula.hpp>"]
            body = re.sub(r"^#include .*", "", source, flags=re.MULTILINE)
            head = ["#include <iostream>", *includes, "int main() {"]
            source = "\n".join([*head, f'#line {block.line + 1} "{block.page}"', body, "}"])
        Path("block.cpp").write_text(source)
        options = "-std=c++20 -Wall -Werror -I ~/.local/include -L ~/.local/lib -ltegula -Wl,-rpath,$HOME/.local/lib"
        self.run(block, f"${{CXX:-c++}} block.cpp -o block {options} && ./block")

    def cuda(self, block):
        """Plain CUDA, which only a GPU could run."""
        if not shutil.which("nvcc"):
            self.lacking.append(f"{block} needs nvcc")
            return
        Path("block.cu").write_text(block.text)
        self.run(block, "nvcc -std=c++20 -arch=sm_90 -cubin -I ~/.local/include block.cu")

    def sh(self, block):
        for command in block.commands:
            if excuse_for(command):
                continue
            for large, small in SMALLER.items():
                command = command.replace(large, small)
            make_files_for(command)
            if command.startswith("mpiexec") and not shutil.which("mpiexec"):
                pytest.skip(f"{block} needs mpiexec")
            gpu = re.search(r"\b(cuda|hip):\d+", command)
            if gpu and gpu[0] not in map(str, tegula.devices()):
                # Its flags are read before the device is looked for.
                absence = self.run(block, f"tegula devices --device {gpu[0]}", status=2)
                assert self.run(block, command, status=2) == absence, f"{block}: {command}"
                self.lacking.append(f"{block} needs {gpu[0]}")
            else:
                self.run(block, command)

    def run(self, block, command, status=0):
        """Gives its standard error."""
        environment = self.environment | (ON_LOOPBACK if command.startswith("mpiexec") else {})
        done = subprocess.run(["bash", "-ec", command], env=environment, capture_output=True, text=True, timeout=600)
        if done.returncode != status:
            pytest.fail(f"{block}: {command}\ngave {done.returncode}\n{done.stdout}{done.stderr}", pytrace=False)
        self.printed += done.stdout.splitlines()
        return done.stderr
