"""What the generator knows at a point of the program, and the rules that keep it free of races."""

import random
from dataclasses import dataclass, field, replace

from tree import mark

MARKS = 16
ANYTHING = frozenset({"atomic", "simd", "loop", "parallel", "exclusion", "task", "routine"})


@dataclass
class Definition:
    """Text at file scope, which a program holds only if it uses the name. Functions have a prototype."""

    text: str
    prototype: str = ""
    is_movable: bool = False


class Builder:
    """The state of one case: a host function with a few kernels, and the helpers that they share."""

    def __init__(self, seed, number, is_cpp, without):
        self.random = random.Random(f"{seed}/{number}")
        self.number = number
        self.is_cpp = is_cpp
        self.without = without
        self.definitions = {}
        self.helpers = []
        self.kernels = 0
        self.fuel = 0
        self.names = 0

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def global_name(self, stem):
        return f"{self.name(stem)}_{self.number}"

    def tag(self):
        return self.global_name("t")

    def optional(self, text, otherwise=""):
        return mark(self.tag(), text, otherwise)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, least, most):
        return self.random.randint(least, most)

    def choose(self, weights):
        """Picks one of the functions whose weight is not zero, or None."""
        usable = {f: weight for f, weight in weights.items() if weight and f.__name__ not in self.without}
        return self.random.choices(list(usable), list(usable.values()))[0] if usable else None

    def maybe_hidden(self, number):
        return self.optional(f"opaque({number})", str(number)) if self.chance(0.4) else str(number)


@dataclass
class Memory:
    """The cells of `out` that a function has handed out."""

    size: int = 0

    def take(self, count):
        self.size += count
        return self.size - count


@dataclass
class Directive:
    leaves: list
    clauses: list = field(default_factory=list)
    has_one_team: bool = False
    most_teams: int = 0

    def has(self, *leaves):
        return any(leaf in self.leaves for leaf in leaves)

    def text(self):
        return f"#pragma omp {' '.join(self.leaves)}{''.join(self.clauses)}\n"


@dataclass
class Home:
    """The sequential code around a chain of directives, where their variables are declared and checked."""

    scope: "Scope"
    lent: list = field(default_factory=list)
    before: str = ""
    after: str = ""


@dataclass
class Scope:
    """`kind` is host, serial, teams or threads. All members of the last two compute the same values.

    No one writes a `readable` while the scope runs, and no one else touches a `writable`. `cell` numbers the
    `cells` instances of the scope. Code that `is_replicated` runs an unknown number of times, so it may only
    change its own variables.
    """

    kind: str
    memory: Memory
    readable: list
    writable: list = field(default_factory=list)
    allowed: frozenset = ANYTHING
    cell: str = "0"
    cells: int = 1
    runs: int = 1
    depth: int = 0
    is_replicated: bool = False
    home: Home | None = None
    chain: tuple = ()

    def inner(self, **changes):
        copies = {"readable": list(self.readable), "writable": list(self.writable), "depth": self.depth + 1}
        return replace(self, **(copies | changes))

    def spans_teams(self):
        return any(directive.has("teams") for directive in self.chain)

    def own_cells(self, count):
        """An index into `out`, from which `count` cells belong to this instance alone."""
        base = self.memory.take(self.cells * count)
        if self.cell == "0":
            return str(base)
        return f"{base} + {self.cell}" if count == 1 else f"{base} + ({self.cell}) * {count}"

    def record(self, value):
        """A statement that makes the value count towards the result."""
        if not self.is_replicated:
            return f"out[{self.own_cells(1)}] += {value};\n"
        return f"{self.writable[-1]} += {value};\n" if self.writable else f"(void)({value});\n"


def value(b, scope):
    """An unsigned expression with no side effects, which favours the nearest variables."""
    names = scope.readable + scope.writable
    first = b.pick(*scope.readable[-2:], *scope.writable[-2:])
    second = b.pick(*names)
    text = b.pick(
        f"({first} + {second})",
        f"({first} * {b.between(3, 99)}u + {second})",
        f"({first} * 2654435761u >> {b.between(3, 20)} ^ {second})",
        f"({first} % {b.between(2, 9)}u ? {second} + 1u : {first})",
        f"({first} + {b.between(1, 50)}u)",
    )
    return b.optional(text, f"{b.between(1, 9)}u")
