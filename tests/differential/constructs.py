"""Blocks, and the OpenMP constructs that nest in them."""

from dataclasses import dataclass

import loops
import sharing
from scope import ANYTHING, Definition, Directive, Home, Memory, Scope, value
from statements import place, simple_statements
from tree import mark

MOST_RUNS = 1200
MOST_DEPTH = 5
LOOP_LEAVES = ("distribute", "for", "simd", "loop")
HELPER_PARAMETERS = "unsigned *out, double *reals, unsigned *marks, unsigned x"


def block(b, scope, least=1):
    """Statements for the scope. They end by recording the variables that they declare."""
    opening = closing = ""
    if b.chance(0.5) or (scope.is_replicated and not scope.writable):
        name = b.name("v")
        opening = f"unsigned {name} = {value(b, scope)};\n"
        closing = b.optional(scope.record(name)) if scope.writable or not scope.is_replicated else ""
        scope.writable.append(name)
    count = b.between(least, 2 if b.fuel > 0 else 1)
    return opening + "".join(statement(b, scope) for _ in range(count)) + closing


def statement(b, scope):
    weights = simple_statements(b, scope)
    if b.fuel > 0 and scope.depth < MOST_DEPTH:
        weights |= {
            inner_parallel: (4 if scope.is_replicated else 22) * ("parallel" in scope.allowed),
            inner_simd: (3 if scope.is_replicated else 12) * ("simd" in scope.allowed),
            helper_call: 6 * (not scope.is_replicated),
            repeat: 2,
            branch: 2,
        }
    chosen = b.choose(weights)
    return b.optional(chosen(b, scope)) if chosen else ""


def sequential(scope, **changes):
    return scope.inner(kind="serial", home=None, chain=(), **changes)


def repeat(b, scope):
    name, count = b.name("round"), b.between(2, 3)
    inner = sequential(scope, runs=scope.runs * count)
    inner.readable.append(name)
    return f"for (unsigned {name} = 0; {name} < {count}; ++{name}) {{\n{block(b, inner)}}}\n"


def branch(b, scope):
    return f"if ({value(b, scope)} % 3u) {{\n{block(b, sequential(scope))}}}\n"


def inner_parallel(b, scope):
    shape = b.pick(
        "parallel", "parallel", "parallel for", "parallel for", "parallel for", "parallel for simd"
    )
    return construct(b, scope, [(shape if b.chance(0.93) else "parallel loop").split()])


def inner_simd(b, scope):
    return construct(b, scope, [["loop"] if "loop" in scope.allowed and b.chance(0.15) else ["simd"]])


def construct(b, scope, groups):
    """Directives that are nested with nothing between them, met by sequential code."""
    b.fuel -= 1
    lent = [name for name in scope.writable if name.isidentifier() and b.chance(0.5)]
    home = Home(scope, list(lent))
    kept = [name for name in scope.writable if name not in lent]
    outside = scope.inner(readable=kept + scope.readable, writable=[], home=home, chain=(), depth=scope.depth)
    *outer, last = [directive_for(b, scope, leaves) for leaves in groups]
    outside.chain = tuple(outer)
    bounds, text = governed(b, outside, last, [])
    return f"{{\n{bounds}{home.before}{''.join(d.text() for d in outer)}{text}{home.after}}}\n"


def directive_for(b, scope, leaves):
    directive = Directive(leaves)
    add = directive.clauses.append
    if directive.has("target"):
        add(" MAP_RESULTS")
    if directive.has("teams"):
        if b.chance(0.8):
            directive.most_teams = b.pick(1, 1, 2, 3, 4, 17)
            directive.has_one_team = directive.most_teams == 1
            add(f" num_teams({b.maybe_hidden(directive.most_teams)})")
        if b.chance(0.65):
            add(b.optional(f" thread_limit({b.maybe_hidden(b.pick(1, 4, 32, 33, 64, 70, 128))})"))
    if directive.has("parallel") and b.chance(0.55):
        add(b.optional(f" num_threads({b.maybe_hidden(b.pick(1, 2, 5, 8, 32, 33, 65, 128))})"))
    if directive.has("parallel") and not directive.has("loop") and b.chance(0.12):
        add(b.optional(f" if(parallel: {b.pick(*scope.readable)} % 2u)"))
    if directive.has("distribute") and b.chance(0.25):
        add(b.optional(loops.dist_schedule(b)))
    if directive.has("for") and b.chance(0.4):
        add(b.optional(loops.schedule(b)))
    if leaves == ["loop"] and scope.kind != "host":
        add(" bind(thread)")
    return directive


def allowed_inside(scope, directive):
    allowed = scope.allowed
    if directive.has("parallel", "distribute") and "concurrent" not in allowed:
        allowed = ANYTHING
    if directive.leaves[-1] == "teams":
        return frozenset({"parallel"})
    if directive.has("loop"):
        return frozenset({"parallel", "simd", "loop", "concurrent"}) & (allowed | {"concurrent"})
    return allowed & {"atomic", "simd", "concurrent"} if directive.has("simd") else allowed


def governed(b, outside, directive, borrowable):
    """Returns declarations that go before the directive, and the directive with its body."""
    scope = outside.inner(chain=(*outside.chain, directive), allowed=allowed_inside(outside, directive))
    if directive.has(*LOOP_LEAVES):
        return loop_construct(b, scope, directive, borrowable)
    kind = {"teams": "teams", "parallel": "threads"}.get(directive.leaves[-1], "serial")
    scope.kind, scope.is_replicated = kind, scope.is_replicated or kind != "serial"
    opening, closing = sharing.privatise(sharing.Site(b, scope, directive))
    body = block(b, sequential(scope)) if kind == "serial" else region(b, scope, outside.is_replicated)
    return "", f"{directive.text()}{{\n{opening}{body}{closing}}}\n"


def loop_construct(b, scope, directive, borrowable):
    is_outermost = scope.runs == 1 and b.chance(0.05)
    is_rows = directive.leaves[-1] == "distribute" and b.chance(0.8)
    nest = loops.nest(b, 9001 if is_outermost else min(8 if is_rows else 300, MOST_RUNS // scope.runs))
    if nest.depth > 1 or b.chance(0.1):
        directive.clauses.append(f" collapse({nest.depth})")
    ordinal, count = b.name("k"), max(nest.trips, 1)
    scope.cell = ordinal if scope.cell == "0" else f"({scope.cell}) * {count} + {ordinal}"
    scope.kind, scope.cells, scope.runs = "serial", scope.cells * count, scope.runs * count
    scope.readable.append(ordinal)
    site = sharing.Site(b, scope, directive, ordinal, nest.trips, nest.depth > 1)
    opening, closing = sharing.privatise(site)
    if borrowable and not directive.has("parallel", "simd", "loop") and b.chance(0.5):
        name = b.pick(*borrowable)
        scope.readable.remove(name)
        scope.writable.append(name)
        save, restore = sharing.borrow(b, name, b.optional(scope.record(name)))
        opening, closing = save + opening, closing + restore
    inner = sequential(scope, depth=scope.depth)
    body = block(b, inner, least=0 if not is_rows else 1)
    scope.writable = inner.writable
    body += sharing.work_features(site) + b.optional(scope.record(site.value()))
    start = f"const unsigned {ordinal} = (unsigned)({nest.ordinal});\n"
    return nest.bounds, f"{directive.text()}{nest.headers}{{\n{start}{opening}{body}{closing}}}\n"


@dataclass
class Region:
    """The body of a teams or parallel region. `is_replicated` says whether the whole region is."""

    b: object
    scope: Scope
    is_replicated: bool

    def work(self):
        """The scope of a piece of work that one member of the region does."""
        scope = self.scope
        readable = scope.readable + scope.writable
        return scope.inner(
            readable=readable, writable=[], is_replicated=self.is_replicated, depth=scope.depth
        )

    def once(self):
        inner = sequential(self.work())
        return f"{{\n{self.b.optional(inner.record(value(self.b, inner)))}{block(self.b, inner, 0)}}}\n"

    def feature(self, function):
        site = sharing.Site(self.b, self.scope, self.scope.chain[-1], tag=self.b.tag())
        return mark(site.tag, function(site))


def region(b, scope, is_replicated):
    body = Region(b, scope, is_replicated)
    of_threads, has_home = scope.kind == "threads", scope.home is not None
    text = ""
    if not scope.writable or b.chance(0.3):
        name = b.name("each")
        text = f"unsigned {name} = {value(b, scope)};\n"
        scope.writable.append(name)
    is_free = "concurrent" not in scope.allowed
    weights = {
        shared_loop: 10 * is_free,
        replicated: 3,
        first_member: 1.5 * is_free,
        orphaned: 2.5 * (is_free and not is_replicated),
        head_count: 1.5 * (has_home and is_free),
        single: 2 * (of_threads and is_free),
        copyprivate: 1 * (of_threads and is_free),
        sections: 2 * (of_threads and is_free),
        broadcast: 5 * (of_threads and has_home and is_free),
    }
    for _ in range(b.pick(1, 2, 2, 3) if b.fuel > 0 else 1):
        text += b.optional(b.choose(weights)(body))
    if of_threads and is_free and not is_replicated:
        # Every thread holds the same value, so the largest and the smallest show any that does not.
        name, cell = scope.writable[-1], scope.own_cells(2)
        for offset, term in enumerate((name, f"~{name}")):
            slot = f"out[{cell} + {offset}]"
            update = f"#pragma omp atomic compare\nif ({slot} < term) {{ {slot} = term; }}\n"
            text += b.optional(f"{{ const unsigned term = {term};\n{update}}}\n")
    return text


def shared_loop(body):
    b, scope = body.b, body.scope
    b.fuel -= 1
    if scope.kind == "teams":
        shapes = ["distribute"] * 4 + ["distribute parallel for"] * 3
        shapes += ["distribute simd", "distribute parallel for simd"]
    else:
        shapes = ["for"] * 6 + ["for simd"] * 2
    leaves = b.pick(*shapes, *["loop"] * (scope.home is not None)).split()
    directive = Directive(leaves) if leaves == ["loop"] else directive_for(b, scope, leaves)
    if leaves[0] == "for" and b.chance(0.25):
        directive.clauses.append(b.optional(" nowait"))
    bounds, text = governed(b, body.work(), directive, scope.writable)
    return f"{{\n{bounds}{text}}}\n"


def replicated(body):
    return statement(body.b, sequential(body.scope))


def first_member(body):
    if body.scope.kind == "teams":
        return f"if (omp_get_team_num() == 0) {body.once()}"
    return body.b.pick("#pragma omp masked\n", "if (omp_get_thread_num() == 0) ") + body.once()


def single(body):
    return f"#pragma omp single{body.b.pick('', ' nowait')}\n{body.once()}"


def copyprivate(body):
    name = body.b.name("copied")
    store = f"#pragma omp single copyprivate({name})\n{name} = {value(body.b, body.scope)};\n"
    return f"{{ unsigned {name} = 0;\n{store}{body.scope.writable[-1]} += {name}; }}\n"


def sections(body):
    b, directive = body.b, Directive(["sections"])
    parts = [body.once() for _ in range(b.between(1, 3))]
    if body.scope.home is not None:
        scope = body.work()
        scope.chain = (*scope.chain, directive)
        site = sharing.Site(b, scope, directive, "SECTION", len(parts), tag=b.tag())
        feature = b.choose({sharing.reduction: 1, sharing.lastprivate: 1, sharing.conditional_lastprivate: 2})
        text = mark(site.tag, feature(site)) if feature else ""
        parts = [part + text.replace("SECTION", f"{number}u") for number, part in enumerate(parts)]
    listed = "".join(f"#pragma omp section\n{{\n{part}}}\n" for part in parts)
    return f"{directive.text()}{{\n{listed}}}\n"


def head_count(body):
    return body.feature(sharing.head_count)


def broadcast(body):
    return body.feature(sharing.broadcast)


@dataclass
class Helper:
    call: str
    kind: str
    allowed: frozenset
    cells: int
    runs: int


def helper_for(b, scope, kind):
    """A function for this kind of scope, which other kernels of the case may have called already."""
    fitting = [
        helper
        for helper in b.helpers
        if helper.kind == kind
        and helper.allowed - {"concurrent"} <= scope.allowed
        and ("concurrent" in helper.allowed or "concurrent" not in scope.allowed)
        and helper.runs >= scope.runs
    ]
    if fitting and b.chance(0.8):
        return b.pick(*fitting)
    b.fuel -= 1
    runs = max(scope.runs, 33)
    inner = Scope(kind, Memory(), ["x"], allowed=scope.allowed, runs=runs, depth=scope.depth + 1)
    inner.is_replicated = kind != "serial"
    is_member = b.is_cpp and b.chance(0.3)
    if is_member:
        inner.readable.insert(0, "field")
    body = block(b, inner) if kind == "serial" else region(b, inner, False)
    body += f"return {value(b, inner)};\n"
    name = b.global_name("helper")
    if is_member:
        text = f"struct {name} {{\nunsigned field;\nunsigned run({HELPER_PARAMETERS}) {{\n{body}}}\n}};\n"
        b.definitions[name] = Definition(text)
    else:
        prototype = f"unsigned {name}({HELPER_PARAMETERS})"
        attribute = b.optional(b.pick("", "", "__attribute__((noinline)) "))
        b.definitions[name] = Definition(f"{attribute}{prototype} {{\n{body}}}\n", prototype, b.chance(0.7))
    b.helpers.append(
        Helper(f"{name}{{7}}.run" if is_member else name, kind, scope.allowed, inner.memory.size, runs)
    )
    return b.helpers[-1]


def call(b, scope, kind):
    helper = helper_for(b, scope, kind)
    start = scope.own_cells(helper.cells)
    return f"{helper.call}(out + {start}, reals + {start}, marks, {value(b, scope)})"


def helper_call(b, scope):
    return f"{{ const unsigned got = {call(b, scope, 'serial')}; {place(b, scope)} += got; }}\n"


def orphaned(body):
    scope = body.scope
    return f"{{ const unsigned got = {call(body.b, scope, scope.kind)}; {scope.writable[-1]} += got; }}\n"
