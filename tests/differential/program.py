"""Puts cases together as the source files of one program."""

import re
from collections import Counter
from dataclasses import dataclass

import tree
from library import LIBRARY
from scope import MARKS

CASE_SECONDS = 30
WORD = re.compile(r"[A-Za-z_]\w*")
DECLARATION = re.compile(r"^(?:const )?(?:unsigned|int) ([a-z]+\d+) = [^,;\n]*;\n", re.MULTILINE)

HEADER = """#include <stdbool.h>
#ifdef _OPENMP
#include <omp.h>
#define SERIAL(...)
#define ON_DEVICE(array, mirror) array
#else
#define SERIAL(...) __VA_ARGS__
#define ON_DEVICE(array, mirror) mirror
#endif

static int opaque(int x) {
volatile int hidden = x;
return hidden;
}
"""

# Each routine's meaning in a program of one team with one thread.
SERIAL_ROUTINES = {
    **{f"omp_get_{name}": "() 0" for name in ("team_num", "thread_num")},
    **{f"omp_get_{name}": "() 1" for name in ("num_teams", "num_threads")},
    **{f"omp_{kind}_t": " int" for kind in ("lock", "nest_lock")},
    **{
        f"omp_{verb}_{kind}": "(lock)"
        for verb in ("init", "destroy", "set", "unset")
        for kind in ("lock", "nest_lock")
    },
}

NOWAIT_IF = """#if _OPENMP >= 202411
#define NOWAIT_IF(condition) nowait(condition)
#else
#define NOWAIT_IF(condition)
#endif
"""

SUPPORT = f"""#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline, optnone))
static void report(int number, unsigned *out, double *reals, unsigned *marks, int n) {{
unsigned long digest = 0;
for (int e = 0; e < n + {MARKS}; ++e) {{
const unsigned long cell = e < n ? out[e] + ((unsigned long)reals[e] << 32) : marks[e - n];
if (cell && getenv("SHOW_CELLS")) printf("cell %d: %lu\\n", e, cell);
digest = digest * 1000003 + cell;
}}
printf("case %d %016lx\\n", number, digest);
fflush(stdout);
}}
"""

MAIN = """
// The argument is the number of cases to skip.
int main(int argc, char **argv) {{
alarm({seconds});
#ifdef _OPENMP
int is_on_device = 0;
#pragma omp target map(from: is_on_device)
is_on_device = !omp_is_initial_device();
if (!is_on_device) return 2;
#endif
puts("started");
fflush(stdout);
void (*const cases[])(void) = {{{cases}}};
for (int e = argc > 1 ? atoi(argv[1]) : 0; e < {count}; ++e) alarm({seconds}), cases[e]();
}}
"""


@dataclass(frozen=True)
class Program:
    cases: tuple
    is_cpp: bool
    has_second_file: bool
    dropped: frozenset = frozenset()

    @property
    def wrapper(self):
        return "slipway-c++" if self.is_cpp else "slipway-cc"

    def oracle_command(self, files):
        """Undefined behaviour would be a fault of the generator, so the oracle traps on it."""
        checks = ["-fsanitize=undefined", "-fsanitize-trap=undefined"]
        return ["clang++-22" if self.is_cpp else "clang-22", "-w", *checks, *files, "-lm", "-o", "serial"]

    def texts(self):
        return [definition.text for definition, _ in self.definitions().values()]

    def definitions(self):
        """The definitions in use, with their text, each after the types that it needs."""
        known = dict(LIBRARY)
        for case in self.cases:
            known |= case.definitions
        used, pending = {}, [f"case_{case.number}" for case in self.cases]
        while pending:
            name = pending.pop()
            if name not in used:
                used[name] = without_unused_declarations(tree.render(known[name].text, self.dropped))
                pending += known.keys() & set(WORD.findall(used[name]))
        return {name: (definition, used[name]) for name, definition in known.items() if name in used}

    def sources(self):
        used = self.definitions()
        words = {name: set(WORD.findall(text)) for name, (_, text) in used.items()}
        moved = {name for name, (d, _) in used.items() if d.is_movable and self.has_second_file}
        names = ", ".join(f"case_{case.number}" for case in self.cases)
        main = MAIN.format(cases=names, count=len(self.cases), seconds=CASE_SECONDS)
        suffix = "cpp" if self.is_cpp else "c"
        files = {f"main.{suffix}": self.file(used, words, used.keys() - moved, False) + main}
        if moved:
            files[f"helpers.{suffix}"] = self.file(used, words, moved, True)
        return {name: indented(text) for name, text in files.items()}

    @staticmethod
    def file(used, words, own, is_second):
        needed, pending = set(), list(own)
        while pending:
            name = pending.pop()
            if name not in needed:
                needed.add(name)
                prototype = used[name][0].prototype
                pending += used.keys() & (
                    words[name] if name in own or not prototype else WORD.findall(prototype)
                )
        body = ""
        for name, (definition, text) in used.items():
            if name in needed:
                body += "\n" + (
                    text if name in own or not definition.prototype else f"{definition.prototype};\n"
                )
                # A function that only the other file's kernels call is not implicitly on the device.
                is_helper = definition.prototype and name in own
                if is_helper and (is_second or not definition.is_movable):
                    body += f"#pragma omp declare target({name})\n"
        stubs = "".join(f"#define {name}{text}\n" for name, text in SERIAL_ROUTINES.items() if name in body)
        header = "#include <math.h>\n" * ("modf" in body or "frexp" in body) + HEADER
        header += f"#ifndef _OPENMP\n{stubs}#endif\n" if stubs else ""
        return header + NOWAIT_IF * ("NOWAIT_IF" in body) + SUPPORT * (not is_second) + body


def without_unused_declarations(text):
    counts = Counter(WORD.findall(text))
    shorter = DECLARATION.sub(lambda match: match[0] if counts[match[1]] > 1 else "", text)
    return text if shorter == text else without_unused_declarations(shorter)


def indented(text):
    lines, depth = [], 0
    for line in text.splitlines():
        margin = 0 if line.startswith("#") or not line else depth - line.startswith("}")
        lines.append("  " * margin + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"
