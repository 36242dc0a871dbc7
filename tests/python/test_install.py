"""Each way of installing, into an environment with nothing else, from a copy of the sources.

Only the wheel is a full build. The others leave out the GPU's code and the optimiser, to be quick.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile

import pytest

from project import ROOT, source_files

# The rest of the tests have built the GPUs' code already. In one folder beside the sources, the builds share a cache.
SETTINGS = ["build-dir=build", "cmake.define.TEGULA_CUDA=OFF", "cmake.define.TEGULA_HIP=OFF", "cmake.build-type=None"]
# Debian 12's pip has no -C.
QUICK = [f"--config-settings={one}" for one in SETTINGS]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
if shutil.which("ccache"):
    ENVIRONMENT |= {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": tempfile.gettempdir()}

USE = """
import pathlib, sys, numpy as np, tegula
assert pathlib.Path(tegula.__file__).is_relative_to(sys.prefix)
x = np.arange(4, dtype=np.float16).reshape(2, 2)
for device in (tegula.devices()[0], "cpu", "sim:sm90"):
    assert tegula.matmul(x, x, device=device).tolist() == [[2, 3], [6, 11]]
assert pathlib.Path(tegula.get_include(), "tegula/tile.hpp").is_file()
assert pathlib.Path(tegula.get_cmake_dir(), "tegulaConfig.cmake").is_file()
"""


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for path in source_files(ROOT):
        if path.name != ".git":
            (copy / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / path.relative_to(ROOT))
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Copy", cwd=copy)
    return copy


@pytest.fixture
def install(tmp_path):
    def into_new_environment(*what, cwd=None):
        python = tmp_path / "environment/bin/python"
        run(sys.executable, "-m", "venv", python.parents[1])
        run(python, "-m", "pip", "install", "numpy", *what, cwd=cwd)
        run(python, "-c", USE, cwd=tmp_path)
        return python

    return into_new_environment


def test_from_the_folder(source, install):
    install(".", *QUICK, cwd=source)


def test_from_a_git_url(source, install):
    install(f"git+{source.as_uri()}", *QUICK)


def test_from_a_wheel_that_was_built_from_the_sdist(source, install, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, *(f"-C{one}" for one in SETTINGS), source)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"tegula/py.typed", "tegula/_native.pyi"} <= set(names)
    assert sum("libtegula.so" in name for name in names) == 1
    python = install(wheel, "pytest")

    (module,) = python.parents[1].rglob("tegula/_native*.so")
    assert not any(word in run("ldd", module) for word in ("torch", "libcuda", "cublas", "not found"))

    # An author's own kernel, as examples/test_softmax.py says to build it.
    examples = shutil.copytree(source / "examples", tmp_path / "examples")
    package = run(python, "-c", "import tegula; print(tegula.get_cmake_dir())").strip()
    run("cmake", "-S", examples, "-B", examples / "build", f"-Dtegula_DIR={package}")
    run("cmake", "--build", examples / "build", "--target", "softmax")
    assert " passed" in run(python, "-m", "pytest", "examples/test_softmax.py", cwd=tmp_path)
