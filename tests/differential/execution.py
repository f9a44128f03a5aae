"""Builds and runs a program, and lays each failure at the door of as few cases as it can."""

import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from program import CASE_SECONDS

BUILD_SECONDS = 300


@dataclass
class Failure:
    """`kind` is oracle (a fault of the generator), build, start, crash, hang or wrong."""

    cases: tuple
    kind: str
    detail: str


def execute(command, folder, seconds):
    """Returns the exit status, the output and the errors."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return -signal.SIGALRM, process.communicate()[0], "timed out"
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        return process.returncode, output, errors


def summary(status, errors):
    lines = [
        line for line in errors.splitlines() if re.search("error|Assertion|timed out", line, re.IGNORECASE)
    ]
    return lines[0][:300] if lines else f"exit status {status}"


def digests(output):
    return {int(number): digest for number, digest in re.findall(r"^case (\d+) (\w+)$", output, re.MULTILINE)}


def write_sources(program, folder):
    sources = program.sources()
    for name, text in sources.items():
        (folder / name).write_text(text)
    return list(sources)


def build(program, configuration, folder):
    """Leaves `device` in the folder. Returns the oracle's output, or a failure of the whole program."""
    files = write_sources(program, folder)
    for command in (program.oracle_command(files), ["./serial"]):
        status, expected, errors = execute(command, folder, BUILD_SECONDS)
        if status:
            return Failure(program.cases, "oracle", summary(status, errors))
    for module in folder.glob("*.mod"):
        module.unlink()  # Flang cannot read the oracle's.
    for command in configuration.build_commands(program, files):
        status, _, errors = execute(command, folder, BUILD_SECONDS)
        if status:
            return Failure(program.cases, "build", summary(status, errors))
    return expected


def run_cases(program, configuration, folder, expected):
    """Starts the program again after each case that ends it."""
    failures, done, cases = [], 0, program.cases
    while done < len(cases):
        command = [*configuration.run_command(), str(done)]
        status, output, errors = execute(command, folder, CASE_SECONDS * (len(cases) + 2))
        if not output.startswith("started"):
            return [Failure(cases, "start", summary(status, errors))]
        results = digests(output)
        finished = cases[done : done + len(results)]
        wrong = [case for case in finished if results.get(case.number) != expected[case.number]]
        failures += [Failure((case,), "wrong", "differs from the serial program") for case in wrong]
        done += len(results)
        if status or done < len(cases):
            kind = "hang" if status == -signal.SIGALRM else "crash"
            failures.append(Failure(cases[done : done + 1] or cases, kind, summary(status, errors)))
            done += 1
    return failures


def check(program, configuration):
    with tempfile.TemporaryDirectory(prefix="slipway-differential-") as name:
        built = build(program, configuration, Path(name))
        if isinstance(built, Failure):
            return [built]
        return run_cases(program, configuration, Path(name), digests(built))


def halves(program):
    middle = len(program.cases) // 2
    return [replace(program, cases=cases) for cases in (program.cases[:middle], program.cases[middle:])]


def attribute(program, configuration):
    """Like `check`, but halves a program that fails as a whole. Pairs each failure with its program."""
    failures = check(program, configuration)
    if any(len(failure.cases) > 1 for failure in failures):
        found = [pair for half in halves(program) for pair in attribute(half, configuration)]
        if found:
            return found
    return [(failure, program) for failure in failures]
