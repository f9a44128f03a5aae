"""Ways for a construct to share, privatise or combine a variable of the code around it.

Each function adds a declaration and a check to the home, adds clauses to the chain of directives, and returns
the statements for the body. One tag covers them all.
"""

from dataclasses import dataclass

import reductions
from scope import Directive, Scope, value
from tree import mark


@dataclass
class Site:
    """The body of a construct. For a loop, `ordinal` names the number of the iteration."""

    b: object
    scope: Scope
    directive: Directive
    ordinal: str = ""
    trips: int = 1
    is_collapsed: bool = False
    tag: str = ""

    def value(self):
        return value(self.b, self.scope)

    def clause(self, directive, text):
        directive.clauses.append(mark(self.tag, f" {text}"))

    def before(self, text):
        self.scope.home.before += mark(self.tag, text)

    def after(self, text):
        self.scope.home.after += mark(self.tag, text)

    def check(self, result):
        self.after(self.scope.home.scope.record(result))

    def map(self, name):
        if self.scope.chain[0].has("target"):
            self.clause(self.scope.chain[0], f"map(tofrom: {name})")

    def variable(self):
        """A mapped unsigned of the home, which nothing else in the construct uses."""
        home = self.scope.home
        if home.lent:
            name = home.lent.pop()
        else:
            name = self.b.name("shared")
            self.before(f"unsigned {name} = {value(self.b, home.scope)};\n")
        self.map(name)
        return name

    def reduce(self, operator, item):
        chain = self.scope.chain
        takers = [d for d in chain if d.has("teams", "parallel", "for", "simd", "loop", "sections")]
        last = takers[-1]
        # The item of a worksharing construct must be shared in the region that it binds to.
        if last.leaves[0] in ("for", "sections", "loop"):
            on_region = len(takers) > 1 and not last.has("simd", "loop") and self.b.chance(0.4)
            takers = takers[:-1] if on_region else [last]
        for directive in takers:
            self.clause(directive, f"reduction({operator}: {item})")


def reduction(site):
    b = site.b
    if site.scope.home.lent or b.chance(0.2):
        name, kind = site.variable(), reductions.unsigned_integer(b, site.trips, "unsigned")
        if kind.operator in ("&&", "||"):
            site.before(f"{name} = {kind.initial};\n")
    else:
        name, kind = b.name("total"), reductions.any_reduction(b, site.trips)
        site.before(f"{kind.type} {name} = {kind.initial};\n")
        if site.directive is not site.scope.chain[0] or b.chance(0.5):
            site.map(name)
    site.reduce(kind.operator, name)
    site.check(kind.digest(name))
    if b.chance(0.3):
        return f"{{ {kind.type} *place = &{name};\n{kind.update('(*place)', site.value())}}}\n"
    if kind.type == "unsigned" and kind.operator == "+" and b.chance(0.7):
        return f"add_to({name}, {site.value()});\n" if b.is_cpp else f"add_at(&{name}, {site.value()});\n"
    return kind.update(name, site.value())


def array_reduction(site):
    b = site.b
    name, size = b.name("totals"), b.pick(1, 2, 3, 5, 9)
    kind = reductions.any_reduction(b, site.trips, is_array=True)
    first = b.between(0, size - 1) if b.chance(0.4) else 0
    count = b.between(1, size - first) if first or b.chance(0.3) else size
    site.before(f"{kind.type} {name}[{size}] = {{{', '.join([kind.initial] * size)}}};\n")
    site.map(name if count == size else f"{name}[{first}:{count}]")
    site.reduce(kind.operator, name if count == size else f"{name}[{first}:{count}]")
    site.after(f"for (int e = 0; e < {size}; ++e) ")
    site.check(f"{kind.digest(f'{name}[e]')} * (2u * e + 1u)")
    element = f"const unsigned element = {first} + {site.value()} % {count}u;\n"
    return f"{{ {element}{kind.update(f'{name}[element]', site.value())}}}\n"


def two_operators(site):
    """With one team, the league's operator is applied once, to what the team's threads found."""
    name, outer = site.variable(), site.b.pick("+", "^", "|")
    inner = site.b.pick(*(operator for operator in ("max", "+", "^") if operator != outer))
    site.clause(site.scope.chain[-2], f"reduction({outer}: {name})")
    site.clause(site.directive, f"reduction({inner}: {name})")
    saved = site.b.name("saved")
    site.before(f"SERIAL(const unsigned {saved} = {name}; {name} = 0;)\n")
    site.after(f"SERIAL({name} {outer}= {saved};)\n")
    site.check(name)
    return f"{{ const unsigned term = {site.value()}; {reductions.combine('', inner, name, 'term')} }}\n"


def lastprivate(site):
    if site.b.chance(0.3):
        (kind, members), name = reductions.odd_struct(site.b), site.b.name("last")
        site.before(f"{kind} {name} = {{0}};\n")
        site.map(name)
        site.check(reductions.struct_digest(name, members))
        body = "".join(f"{name}.{member} = {site.value()};\n" for member in members)
    else:
        name = site.variable()
        site.check(name)
        body = f"{name} = {site.value()};\n"
    site.clause(site.directive, f"lastprivate({name})")
    return body


def conditional_lastprivate(site):
    name, limit = site.variable(), site.b.name("limit")
    site.before(f"const unsigned {limit} = {value(site.b, site.scope.home.scope)} % {site.trips}u;\n")
    site.clause(site.directive, f"lastprivate(conditional: {name})")
    site.check(name)
    test = f"{site.ordinal} <= {limit} && {site.ordinal} % {site.b.pick(1, 2, 5)}u == 0"
    return f"if ({test}) {name} = {site.value()} + {site.ordinal};\n"


def linear(site):
    name, step = site.variable(), site.b.between(1, 4)
    site.before(f"{name} %= 1000u;\n")
    site.clause(site.directive, f"linear({name}: {step})")
    site.check(name)
    return f"{site.scope.record(name)}{name} += {step};\n"


def ticket_counter(site):
    """Which iteration draws which ticket is open, but the set of tickets is not."""
    b, chain = site.b, site.scope.chain
    total = site.variable()
    site.check(total)
    is_own_copy = chain[0].has("target") and b.chance(0.5)
    teams = [d for d in chain[:-1] if d.has_one_team]
    if is_own_copy or teams:
        counter = b.name("next")
        site.before(f"unsigned {counter} = {b.between(0, 9)};\n")
        if teams:
            site.clause(teams[0], f"firstprivate({counter})")
        elif site.scope.spans_teams():
            site.map(counter)
    else:
        counter = site.variable()
        site.check(counter)
    draw = b.pick(
        f"ticket = {counter}++;", f"ticket = ++{counter};", f"{{ ticket = {counter}; {counter} += 3; }}"
    )
    return (
        f"{{ unsigned ticket;\n#pragma omp atomic capture\n{draw}\n"
        f"#pragma omp atomic\n{total} += ticket * ticket;\n}}\n"
    )


def atomic_update(site):
    b = site.b
    name, kind = b.name("tally"), b.pick(*reductions.UNSIGNED, "int", "long", "float", "double")
    site.before(f"{kind} {name} = 40;\n")
    site.map(name)
    site.check(f"(unsigned)(long){name}")
    updates = [("", f"{name} += term;"), (" update", f"{name} = {name} - term;")]
    updates += [(" compare", f"if ({name} {sign} term) {{ {name} = term; }}") for sign in "<>"]
    if kind not in ("float", "double"):
        updates += [("", f"{name} {operator}= term;") for operator in "^|&"]
    clause, update = b.pick(*updates)
    clause += b.optional(b.pick("", "", "", " seq_cst", " relaxed"))
    return f"{{ const {kind} term = {site.value()} % 100u;\n#pragma omp atomic{clause}\n{update}\n}}\n"


def critical(site):
    name = site.variable()
    site.check(name)
    label = site.b.pick("", "", " (first)", " (second)")
    return f"#pragma omp critical{label}\n{name} += {site.value()};\n"


def lock(site):
    name, held, kind = site.variable(), site.b.name("lock"), site.b.pick("lock", "lock", "nest_lock")
    site.before(f"omp_{kind}_t {held};\nomp_init_{kind}(&{held});\n")
    site.after(f"omp_destroy_{kind}(&{held});\n")
    site.check(name)
    return f"omp_set_{kind}(&{held});\n{name} += {site.value()};\nomp_unset_{kind}(&{held});\n"


def ordered(site):
    name = site.variable()
    site.clause(site.directive, "ordered")
    site.check(name)
    return f"#pragma omp ordered\n{name} = {name} * 31u + {site.value()};\n"


def simd_dependence(site):
    """A simd loop keeps lexically forward dependences, and backward ones as long as its safelen."""
    distance, home = site.b.pick(1, 1, 2, 4, 8, 33), site.scope.home.scope
    start = f"{home.own_cells(site.trips + distance)} + {site.ordinal}"
    if site.b.chance(0.4):
        site.clause(site.directive, f"safelen({distance})")
        return f"out[{start} + {distance}] = out[{start}] + {site.value()};\n"
    return f"out[{start} + {distance}] = {site.value()};\n{site.scope.record(f'out[{start}]')}"


def work_features(site):
    """Statements for the body of a loop, whose iterations are all run once."""
    b, scope, directive = site.b, site.scope, site.directive
    if scope.home is None:
        return ""
    chain, home = scope.chain, scope.home.scope
    is_plain = not directive.has("distribute", "loop")
    can_exclude = "exclusion" in scope.allowed and not scope.spans_teams()
    has_league = len(chain) > 1 and chain[-2].has_one_team and directive.has("parallel")
    # Clang rejects a reduction on a separate `loop` that binds to teams.
    can_reduce = directive.leaves != ["loop"] or len(chain) == 1 or chain[-2].leaves[-1] != "teams"
    weights = {
        reduction: 10 * can_reduce,
        array_reduction: 2 * can_reduce,
        two_operators: 8 * has_league,
        lastprivate: 3 * (site.trips > 0 and not directive.has("loop")),
        conditional_lastprivate: 3 * (site.trips > 0 and is_plain),
        linear: 2 * (site.trips > 0 and is_plain and not site.is_collapsed),
        ticket_counter: (3 + 8 * has_league) * ("atomic" in scope.allowed),
        atomic_update: 3 * ("atomic" in scope.allowed),
        critical: 2 * can_exclude,
        lock: 2 * (can_exclude and home.kind != "host" and "routine" in home.allowed),
        ordered: 2 * (can_exclude and is_plain and directive.has("for")),
        simd_dependence: 10
        * (directive.leaves == ["simd"] and not home.is_replicated and not site.is_collapsed),
    }
    text = ""
    for _ in range(b.pick(0, 1, 1, 1, 2, 3)):
        feature = b.choose(weights)
        if feature in (ordered, simd_dependence, linear):
            weights[ordered] = weights[simd_dependence] = weights[linear] = 0
        if feature:
            site.tag = b.tag()
            text += mark(site.tag, feature(site))
    return text


def privatise(site):
    """Gives the body a variable of its own. Returns the statements that open and close the body."""
    b, scope, directive = site.b, site.scope, site.directive
    if scope.home is None or "privatise" in b.without or not b.chance(0.35):
        return "", ""
    name, initial = b.name("own"), b.between(1, 99)
    is_first = not directive.has("simd", "loop") and b.chance(0.65)
    is_array = b.chance(0.25)
    place = f"{name}[1]" if is_array else name
    scope.home.before += f"unsigned {name}{f'[3] = {{0, {initial}}}' if is_array else f' = {initial}'};\n"
    directive.clauses.append(f" {'first' * is_first}private({name})")
    scope.home.after += b.optional(f"SERIAL({place} = {initial};)\n{scope.home.scope.record(place)}")
    opening = "" if is_first else f"{place} = {site.value()};\n"
    closing = b.optional(scope.record(place))
    scope.writable.append(place)
    if is_first and site.ordinal:
        opening, closing = borrow(b, place, closing)
    return opening, closing


def borrow(b, place, closing):
    """An iteration may change a variable of its team or thread, if the next finds it as it was."""
    saved = b.name("saved")
    return f"const unsigned {saved} = {place};\n", f"{closing}{place} = {saved};\n"


def head_count(site):
    """Each team or thread counts itself, which must agree with what the runtime says."""
    of_teams = site.scope.kind == "teams"
    count, told = site.b.name("heads"), site.b.name("told")
    site.before(f"unsigned {count} = 0, {told} = 0;\n")
    site.map(f"{count}, {told}")
    site.clause(site.directive, f"reduction(+: {count})")
    most = site.directive.most_teams
    site.check(f"({count} == {told}{f' && {told} <= {most}' if most else ''})")
    number, size = ("team_num", "num_teams") if of_teams else ("thread_num", "num_threads")
    return f"++{count};\nif (omp_get_{number}() == 0) {told} = omp_get_{size}();\n"


def broadcast(site):
    """One thread stores to a shared variable, and after a barrier all read it."""
    b, scope = site.b, site.scope
    if scope.chain[0].has("target") and b.chance(0.6):
        name = b.name("unlisted")
        site.before(f"unsigned {name} = 1;\n")
    else:
        name = site.variable()
        site.check(name)
    writer = b.pick("#pragma omp masked\n", "if (omp_get_thread_num() == 0)\n", "#pragma omp single nowait\n")
    store = f"{writer}{name} = {site.value()};\n#pragma omp barrier\n"
    seen = f"{scope.writable[-1]} += {name};\n"
    return store + seen
