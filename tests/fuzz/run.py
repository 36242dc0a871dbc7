"""Fuzzes the readers of files. `make fuzz` builds the program first."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS, WORDS

RUNS = 20_000
# Each input is a file, and each output is flushed, which a disk would be slow over.
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def fuzz(program: Path, reader: str, seconds: int | None) -> bool:
    """An input that fails is kept beside the program."""
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(SEEDS[reader]):
            (corpus / str(number)).write_bytes(seed)
        words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS[reader])
        Path(folder, "words").write_text("".join(f'"{word}"\n' for word in words))
        command = [program, f"--reader={reader}", "corpus", "-dict=words", "-max_len=2048", "-reload=0"]
        command += ["-timeout=20", "-malloc_limit_mb=64", f"-artifact_prefix={program.parent}/{reader}-"]
        command += [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={RUNS}"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    lines = done.stderr.splitlines()
    if done.returncode == 0:
        print(f"ok     {reader}: {lines[-1]}", flush=True)
    else:
        report = (line for line in lines if not re.match(r"#\d+\t|\tNEW_FUNC", line))
        print(f"FAILED {reader}", *report, sep="\n", flush=True)
        print(f"To repeat it, in an empty folder: {program} --reader={reader} FILE", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="tegula-fuzz")
    parser.add_argument("--reader", action="append", choices=SEEDS, help="by default, each")
    parser.add_argument("--seconds", type=int, help=f"for each, from a new seed; by default {RUNS} inputs, from seed 1")
    options = parser.parse_args()
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 0)) or os.cpu_count()) as pool:
        passed = pool.map(lambda one: fuzz(options.program.resolve(), one, options.seconds), options.reader or SEEDS)
        return 0 if all(list(passed)) else 1


if __name__ == "__main__":
    sys.exit(main())
