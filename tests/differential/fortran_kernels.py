"""Race-free Fortran constructs that read the array x, write the array y, and leave results in scalars."""

import itertools

from tree import mark

# Each has a declaration, a first value, an operator, and a statement that folds `value` in.
REDUCTIONS = {
    "total": ("integer(8) :: total", "3", "+", "total = total + value"),
    "weight": ("real(8) :: weight", "1", "+", "weight = weight + mod(value, 9)"),
    "phase": ("complex(8) :: phase", "(1, 2)", "+", "phase = phase + cmplx(mod(value, 5), 1, 8)"),
    "least": ("real :: least", "900", "min", "least = min(least, real(mod(value, 1000)))"),
    "bits": ("integer :: bits", "0", "ieor", "bits = ieor(bits, value)"),
    "every": ("logical :: every", ".true.", ".and.", "every = every .and. mod(value, 211) /= 0"),
    "few": ("integer :: few(0:3)", "1", "+", "few(mod(value, 4)) = few(mod(value, 4)) + 1"),
    "peaks": ("real(8) :: peaks(2, 2)", "0", "max", "peaks(:, 1) = max(peaks(:, 1), real(value, 8))"),
    "many": ("integer :: many(40)", "2", "+", "many(1 + mod(value, 40)) = many(1 + mod(value, 40)) + 1"),
    "grown": (
        "integer(8), allocatable :: grown(:)",
        "[1, 2, 3]",
        "max",
        "grown(2) = max(grown(2), 1_8 * value)",
    ),
}

VARIABLES = "\n".join(
    [
        "integer :: i, j, value, last, visits, seen, factor, table(4), scratch(3), levels(rows + 200)",
        "character(3) :: word",
        *(declaration for declaration, *_ in REDUCTIONS.values()),
    ]
)
FIRST_VALUES = (
    "last = -1; visits = 0; seen = 0; factor = 3; table = [5, 7, 11, 13]; word = 'abc'\n"
    + "\n".join(f"{name} = {value}" for name, (_, value, *_) in REDUCTIONS.items())
)
RESULTS = "[real(8) :: last, visits, seen, total, weight, aimag(phase), real(phase), least, bits, &\n" + (
    "merge(1, 0, every), few, peaks, many, grown]"
)


class Kernels:
    def __init__(self, random, x, y):
        self.random, self.x, self.y = random, x, y
        self.tags = (f"t{number}" for number in itertools.count())

    def maybe(self, chance, text):
        return mark(next(self.tags), text) if self.random.random() < chance else ""

    def loop(self, index, axis, body):
        lower, upper = f"lbound({self.y}, {axis})", f"ubound({self.y}, {axis})"
        bounds = self.random.choice(
            [f"{lower}, {upper}"] * 3 + [f"{upper}, {lower}, -1", f"{lower}, {upper}, 2"]
        )
        return f"do {index} = {bounds}\n{body}end do\n"

    def body(self, may_reduce=True, may_keep_last=False):
        """Returns the statements of one element, their private variables, and their other clauses."""
        x, y = self.x, self.y
        at = [f"{i} - lbound({y}, {axis}) + lbound({x}, {axis})" for axis, i in ((1, "i"), (2, "j"))]
        text = f"value = abs(int({x}({at[0]}, &\n{at[1]})) + 7 * i + j)\n"
        text += self.maybe(0.3, "value = value + table(1 + mod(value, 4)) * factor\n")
        text += self.maybe(0.15, "value = value + index(word, 'c') + iachar(word(2:2))\n")
        text += self.maybe(
            0.25, f"value = value + {self.random.choice(['ramp', 'shuffled'])}(1 + mod(value, 300))\n"
        )
        text += self.maybe(0.2, "call bump(value, j)\n")
        private, clauses = " private(value)", ""
        for name, statement in (
            ("scratch", "scratch = [value, 2, 3]; value = sum(scratch)"),
            ("levels", "levels = value; value = levels(size(levels))"),
        ):
            if self.random.random() < 0.15:
                tag = next(self.tags)
                text, private = text + mark(tag, statement + "\n"), private + mark(tag, f" private({name})")
        for name in self.random.sample(list(REDUCTIONS), self.random.choice([0, 0, 1, 1, 3]) * may_reduce):
            tag = next(self.tags)
            text += mark(tag, REDUCTIONS[name][3] + "\n")
            clauses += mark(tag, f" &\n!$omp reduction({REDUCTIONS[name][2]}: {name})")
        if may_keep_last and self.random.random() < 0.25:
            tag = next(self.tags)
            text, clauses = text + mark(tag, "last = value\n"), clauses + mark(tag, " lastprivate(last)")
        return text + f"{y}(i, j) = mod(int({y}(i, j)) + value, 1000)\n", private, clauses

    def count(self):
        return self.maybe(0.25, "!$omp atomic\nvisits = visits + 1\n")

    def for_teams(self):
        chunk = self.random.choice(["", ", 1", ", 5", ", factor"])
        return self.maybe(0.2, f" dist_schedule(static{chunk})") + self.for_league()

    def for_league(self):
        teams = self.random.choice(["1", "3", "factor + 4"])
        return self.maybe(0.25, f" num_teams({teams})") + self.maybe(0.15, " thread_limit(40)")

    def for_threads(self):
        kinds = ["static", "static, 1", "static, 3", "dynamic", "dynamic, factor", "guided", "runtime"]
        return self.maybe(0.3, f" schedule({self.random.choice(kinds)})")

    def team_size(self):
        return self.maybe(0.25, f" num_threads({self.random.choice(['1', '5', '33', 'factor'])})")

    def combined(self, target):
        forms = ["teams distribute parallel do"] * 3 + ["teams distribute parallel do simd", "teams loop"]
        form = self.random.choice(
            [*forms, "parallel do", "teams distribute", "teams distribute simd", "simd"]
        )
        collapses = self.random.random() < 0.6
        text, private, clauses = self.body(may_keep_last="loop" not in form)
        clauses += self.for_teams() if "distribute" in form else self.for_league() if "teams" in form else ""
        clauses += self.for_threads() + self.team_size() if "parallel" in form else ""
        clauses += self.maybe(0.2, " firstprivate(table)")
        text += self.count() if "loop" not in form else ""
        nest = self.loop("j", 2, self.loop("i", 1, text))
        return f"!$omp target {form} {target} &\n!$omp {'collapse(2)' * collapses}{private}{clauses}\n{nest}"

    def nested(self, target):
        outer, inner = self.random.choice(
            [
                ("teams distribute", each)
                for each in ("parallel do", "parallel do", "simd", "parallel do simd")
            ]
            + [
                ("teams distribute parallel do", "simd"),
                ("teams loop", "loop"),
                ("teams loop", "parallel do"),
            ]
        )
        text, private, clauses = self.body()
        threads = self.for_threads() + self.team_size() if "parallel" in inner else ""
        inside = f"!$omp {inner}{private}{threads}{clauses}\n{self.loop('i', 1, text)}"
        inside += self.count() if "loop" not in outer else ""
        return f"!$omp target {outer} {target} &\n!$omp private(i){self.for_league()}{clauses}\n{self.loop('j', 2, inside)}"

    def sequential_then_parallel(self, target):
        text, private, clauses = self.body()
        nest = self.loop("j", 2, self.loop("i", 1, text))
        results = ", ".join(REDUCTIONS)
        return (
            f"!$omp target {target} map(seen) &\n!$omp map({results})\n{self.maybe(0.7, 'seen = seen + 1')}\n"
            f"!$omp parallel do{private}{self.for_threads()}{clauses}\n{nest}"
            f"{self.maybe(0.5, f'seen = seen + int(sum({self.y}(:, lbound({self.y}, 2))))')}\n!$omp end target\n"
        )

    def phases(self, target):
        """Each loop reads what other threads wrote in the one before."""
        y = self.y
        text, private, clauses = self.body()
        first = self.loop("j", 2, self.loop("i", 1, text))
        mirrored = f"{y}(lbound({y}, 1), lbound({y}, 2) + ubound({y}, 2) - j)"
        second = self.loop("j", 2, f"!$omp atomic\nseen = seen + int({mirrored}) * j\n")
        single = "!$omp single\nvalue = seen\nvisits = visits + 1\n!$omp end single copyprivate(value)\n"
        ordered = self.loop(
            "j", 2, "!$omp ordered\nlast = mod(3 * last + j + value, 1009)\n!$omp end ordered\n"
        )
        return (
            f"!$omp target {target} map(seen, last) &\n!$omp map({', '.join(REDUCTIONS)})\n"
            f"!$omp parallel{self.team_size()}{private}\n!$omp do{self.for_threads()}{clauses}\n{first}"
            f"!$omp do{self.for_threads()}\n{second}"
            + self.maybe(0.5, f"{single}!$omp do ordered\n{ordered}")
            + "!$omp end parallel\n!$omp end target\n"
        )

    def array_statement(self, target):
        x, y = self.x, self.y
        statement = self.random.choice(
            [
                f"{y} = int({y}) + int({x})",
                f"where (int({x}) > 20) {y} = 4",
                f"{y}(:, :) = {y}(ubound({y}, 1):lbound({y}, 1):-1, :)",
                f"{y}(:, :) = cshift({y}, 1, 2)",
            ]
        )
        form = self.random.choice(["", "parallel workshare", "teams workdistribute"])
        if form == "teams workdistribute" and "where" not in statement:
            more = self.maybe(0.5, f"{y} = mod(int({y}) * factor, 1000)\n")
            return f"!$omp target {form} {target}\n{statement}\n{more}!$omp end target {form}\n"
        if form == "parallel workshare":
            statement = f"!$omp {form}\n{statement}\n!$omp end {form}"
        return f"!$omp target {target}\n{statement}\n!$omp end target\n"

    def draw(self, target):
        forms = [self.combined] * 4 + [self.nested] * 2 + [self.sequential_then_parallel, self.phases]
        return self.random.choice([*forms, self.array_statement])(f"map(visits){target}")
