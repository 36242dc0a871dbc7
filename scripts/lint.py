"""Runs every static check, on the whole project or on the named files. `make lint` installs the tools first."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import layers
import symbols
from memo import LIST_HEADERS, Memo, split_headers, usual_folder
from project import CXX_SUFFIXES, HEADER_SUFFIXES, ROOT, Compilation, compilations, source_files

WHOLLY_BY_NVCC = "bench/study/"
ONLY_FOR_A_GPU = re.compile(r"^#\s*(el)?if.*(__CUDA|__HIP|(?<!!)TEGULA_ON_GPU)", re.MULTILINE)


@dataclass(frozen=True)
class Job:
    title: str
    tool: str
    arguments: list[str | Path]

    def run(self) -> bool:
        """Prints the tool's findings, if it has any."""
        result = run_tool(self.tool, self.arguments)
        return report(self.title, [] if result.returncode == 0 else [result.stdout.strip()])


@dataclass(frozen=True)
class TidyJob:
    title: str
    source: Path
    flags: list[str]
    compilations: list[Compilation]  # those that the flags tell it to look up

    def run(self, memo: Memo, version: str) -> bool:
        """Only a pass is remembered."""
        settings = sorted(path for path in source_files(ROOT) if path.name == ".clang-tidy")
        arguments: list[str | Path] = ["--quiet", f"--extra-arg={LIST_HEADERS}", self.source, *self.flags]
        command = [version, *settings, *arguments, *(word for one in self.compilations for word in one.arguments)]
        if memo.recall(command) is not None:
            return report(f"{self.title} (unchanged since it passed)", [])
        result = run_tool("clang-tidy", arguments)
        headers, findings = split_headers(result.stdout, ROOT)
        if result.returncode == 0:
            memo.keep(command, [self.source, *headers, *settings], "")
        return report(self.title, [] if result.returncode == 0 else [findings.strip()])


def run_tool(tool: str, arguments: list[str | Path]) -> subprocess.CompletedProcess[str]:
    command = [Path(sys.executable).with_name(tool), *arguments]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def report(title: str, findings: list[str]) -> bool:
    print("\n".join([f"{'FAILED' if findings else 'ok':6} {title}", *findings]), flush=True)
    return not findings


def name_of(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()


def style_jobs(files: list[Path], *, rewrite: bool) -> Iterator[Job]:
    if cxx := [path for path in files if path.suffix in CXX_SUFFIXES | {".metal"}]:
        yield Job("clang-format", "clang-format", [*(["-i"] if rewrite else ["--dry-run", "--Werror"]), *cxx])
    if python := [path for path in files if path.suffix in (".py", ".pyi")]:
        yield Job("ruff format", "ruff", ["format", *([] if rewrite else ["--diff"]), *python])
        yield Job("ruff check", "ruff", ["check", *(["--select=I", "--fix"] if rewrite else []), *python])
    if not rewrite and (typed := [path for path in python if not path.is_relative_to(ROOT / "tests")]):
        yield Job("mypy", "mypy", [*typed])


def cuda_folder() -> Path | None:
    """Asks nvcc, since the one on the PATH may be a link or a script."""
    if not shutil.which("nvcc"):
        return None
    steps = subprocess.run(["nvcc", "--dryrun", "-E", "none.cu"], capture_output=True, text=True).stderr
    return next((Path(top).resolve() for top in re.findall(r"^#\$ TOP=(.*)$", steps, re.MULTILINE)), None)


def gpu_header_of(name: str) -> str | None:
    """One of the CUDA toolkit's headers that a source needs, if it needs any."""
    includes = (found for reached in layers.reached_from(ROOT, name) for found in layers.includes_of(ROOT, reached))
    return next((header for _, header, own in includes if not own and layers.GPU_HEADER.match(header)), None)


def gpu_code_in(name: str) -> set[str]:
    """The files that a source reaches, and of which its simulated twin leaves something out."""
    return {
        reached
        for reached in layers.reached_from(ROOT, name)
        if "/isa/nvidia/" in reached or "/isa/amd/" in reached or ONLY_FOR_A_GPU.search((ROOT / reached).read_text())
    }


def twin_flags(own: list[Compilation]) -> list[str]:
    """Those of a kernel file's last target. The others differ only in what its templates are given."""
    return [word for word in own[-1].arguments if word.startswith(("-D", "-I", "-std", "-W"))]


def tidy_jobs(files: list[Path], build: Path, built: list[Compilation]) -> Iterator[TidyJob]:
    """A header is checked through the sources that include it, and its GPU-only code through the first of them."""
    named = {name_of(path) for path in files}
    sources = [path for path in source_files(ROOT) if path.suffix in CXX_SUFFIXES - HEADER_SUFFIXES]
    plain = ["-std=c++20", "-Iinclude", "-Isrc", "-Itests", "-Ibench", "-DTEGULA_TARGET_SM90"]
    # clang-tidy's wheel has no omp.h, so it borrows the compiler's.
    compiler_headers = subprocess.check_output([built[0].arguments[0], "-print-file-name=include"], text=True).strip()
    cuda = cuda_folder()
    checked: dict[bool, set[str]] = {False: set(), True: set()}  # as NVIDIA's code, and as AMD's

    for source in sources:
        name = name_of(source)
        if named.isdisjoint(layers.reached_from(ROOT, name)):
            continue
        own = [compilation for compilation in built if compilation.source == source]
        if not own and source.suffix == ".cpp" and (header := gpu_header_of(name)):
            print(f"skip   clang-tidy {name}: it needs {header}, and this build leaves it out")
            continue
        if not own and name.startswith(WHOLLY_BY_NVCC):
            print(f"skip   clang-tidy {name}: nvcc compiles its host's side too")
            continue
        targets = {compilation.simulated_target or "" for compilation in own}
        host = [f"-p={build}"] if own else ["--", "-xc++", *plain]
        if len(targets) > 1:
            host, own = ["--", "-xc++", *twin_flags(own)], []
        yield TidyJob(f"clang-tidy {name}", source, [f"--extra-arg=-idirafter{compiler_headers}", *host], own)
        is_amd = bool(targets) and all(target.startswith("gfx") for target in targets)
        if source.suffix != ".cu" or gpu_code_in(name) <= checked[is_amd]:
            continue
        checked[is_amd] |= gpu_code_in(name)
        if is_amd:
            amd = ["-xhip", f"--offload-arch={max(targets)}", "--cuda-device-only", "-nogpuinc", "-nogpulib"]
            amd += [f"-DTEGULA_TARGET_{max(targets).upper()}"]
            yield TidyJob(f"clang-tidy {name} as device code", source, ["--", *amd, *plain[:-1]], [])
        elif cuda is None:
            print(f"skip   clang-tidy {name} as device code: there is no nvcc")
        else:
            target = next((one for one in ("sm100", "sm120") if targets == {one}), "sm90")
            device = ["-xcuda", f"--cuda-path={cuda}", f"--cuda-gpu-arch=sm_{target[2:]}a", "--cuda-device-only"]
            device += ["-Wno-unknown-cuda-version", f"-DTEGULA_TARGET_{target.upper()}"]
            yield TidyJob(f"clang-tidy {name} as device code", source, ["--", *device, *plain[:-1]], [])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default, all of them")
    parser.add_argument("--build", type=Path, default=ROOT / "build/dev", help="a configured build folder")
    parser.add_argument("--format", action="store_true", help="rewrite the files' formatting, and check nothing")
    parser.add_argument("--afresh", action="store_true", help="also repeat what passed and has not changed since")
    options = parser.parse_args()
    memo = Memo(ROOT, None if options.afresh else usual_folder())
    everything = source_files(ROOT)
    files = [path.resolve() for path in options.files] or everything
    for path in set(files) - set(everything):
        parser.error(f"{path} is not a source file of the project")

    passed = [job.run() for job in style_jobs(files, rewrite=options.format)]
    if not options.format:
        built = compilations(options.build)
        passed.append(report("layers", list(layers.violations(ROOT))))
        if not options.files:
            passed.append(report("symbols", list(symbols.violations(ROOT, built, memo))))
        with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 0)) or os.cpu_count()) as pool:
            version = run_tool("clang-tidy", ["--version"]).stdout
            passed += pool.map(lambda job: job.run(memo, version), tidy_jobs(files, options.build.resolve(), built))
    if not all(passed):
        print(f"lint: {passed.count(False)} of {len(passed)} checks failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
