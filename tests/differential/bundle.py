"""Builds programs for a real GPU into a folder that can be moved to a machine with no compiler."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from execution import Failure, build, digests, halves


def start(folder, prefix):
    (folder / "lib").mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / "programs", ignore_errors=True)
    (folder / "programs").mkdir()
    for name in ("libomptarget.so", "libomp.so.5"):
        shutil.copy(prefix / "lib/slipway" / name, folder / "lib")
    shutil.copy(Path(__file__).with_name("run-bundle"), folder / "run")


def add(folder, program, configuration):
    """Adds every case that builds. Returns each other's failure with its program."""
    with tempfile.TemporaryDirectory(prefix="slipway-differential-") as name:
        built = build(program, configuration, Path(name))
        if not isinstance(built, Failure):
            target = folder / "programs" / f"from-{program.cases[0].number}"
            subprocess.run(["strip", "-o", target, Path(name) / "device"], check=True)
            subprocess.run(["xz", target], check=True)
            expected = digests(built)
            lines = [f"{case.number} {expected[case.number]} {case.kernels}\n" for case in program.cases]
            target.with_suffix(".expected").write_text("".join(lines))
            target.with_suffix(".configuration").write_text(f"{configuration}\n")
            return []
    if len(program.cases) == 1:
        return [(built, program)]
    return [pair for half in halves(program) for pair in add(folder, half, configuration)]
