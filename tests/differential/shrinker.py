"""Makes a failing program small, and writes it out with the commands that show the failure."""

import re
import shlex
import time
from dataclasses import replace

import tree
from execution import check, write_sources


def symptom(failure):
    """What must stay the same, so that shrinking does not wander off to another fault."""
    is_told_apart = failure.kind in ("build", "oracle")
    return failure.kind, re.sub(r"\S*\d\S*", "", failure.detail) if is_told_apart else ""


class Shrinker:
    def __init__(self, failure, program, configuration, seconds):
        self.failure = failure
        self.program = program
        self.configuration = configuration
        self.deadline = time.monotonic() + seconds

    def has_time(self):
        return time.monotonic() < self.deadline

    def adopt(self, program, configuration=None):
        configuration = configuration or self.configuration
        numbers = {case.number for case in self.failure.cases}
        for failure in check(program, configuration):
            if symptom(failure) == symptom(self.failure) and numbers & {c.number for c in failure.cases}:
                self.program, self.configuration = program, configuration
                return True
        return False

    def isolate(self):
        """Cases share functions, so one may fail only beside some others."""
        own = self.failure.cases
        if len(own) == len(self.program.cases) or self.adopt(replace(self.program, cases=own)):
            return
        others = [case for case in self.program.cases if case not in own]
        self.drop_groups(others, lambda group: replace(self.program, cases=self.without(group)), 2)

    def without(self, group):
        return tuple(case for case in self.program.cases if case not in group)

    def drop_groups(self, items, candidate, pieces):
        size = -(-len(items) // pieces)
        for start in range(0, len(items), max(size, 1)):
            group = items[start : start + size]
            if self.has_time() and not self.adopt(candidate(group)) and len(group) > 1:
                self.drop_groups(group, candidate, 2)

    def sizes(self):
        sizes = {}
        for text in self.program.texts():
            tree.add_sizes(text, self.program.dropped, sizes)
        return sizes

    def dropping(self, tags):
        return replace(self.program, dropped=self.program.dropped | set(tags))

    def drop_parts(self):
        """Large parts go first, one by one. Small ones seldom matter, so they are tried in groups."""
        tried = set()
        while self.has_time():
            sizes = {tag: size for tag, size in self.sizes().items() if tag not in tried}
            if not sizes:
                return
            largest = max(sizes, key=sizes.get)
            if sizes[largest] < 60:
                self.drop_groups(list(sizes), self.dropping, 3)
                return
            tried.add(largest)
            self.adopt(self.dropping([largest]))

    def shrink(self):
        if self.program.has_second_file and self.has_time():
            self.adopt(replace(self.program, has_second_file=False))
        self.drop_parts()
        plain = replace(self.configuration, steps=(("-O2",),) * 3, common=(), shuffle_seed=None)
        if plain != self.configuration and self.has_time():
            self.adopt(self.program, plain)

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for stale in (*folder.glob("main.*"), *folder.glob("helpers.*")):
            stale.unlink()
        files = write_sources(self.program, folder)
        commands = [
            self.program.oracle_command(files),
            ["find", ".", "-name", "*.mod", "-delete"],
            *self.configuration.build_commands(self.program, files),
        ]
        script = folder / "reproduce"
        script.write_text(
            f"#!/bin/sh\n# {self.failure.kind}: {self.failure.detail}\n"
            'set -e\ncd "$(dirname "$0")"\nexport SHOW_CELLS=1\n'
            + "".join(shlex.join(command) + "\n" for command in commands)
            + f"./serial >expected\n{shlex.join(self.configuration.run_command())} >actual\n"
            + "diff expected actual\n"
        )
        script.chmod(0o755)
