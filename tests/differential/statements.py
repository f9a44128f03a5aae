"""Sequential statements that hold no further constructs."""

from library import RUNTIME_LIKE
from reductions import odd_struct, struct_digest
from scope import MARKS, Definition, value


def place(b, scope):
    """An unsigned that only this instance of the scope touches."""
    if scope.writable and (scope.is_replicated or b.chance(0.6)):
        return b.pick(*scope.writable)
    return f"out[{scope.own_cells(1)}]"


def assign(b, scope):
    return f"{place(b, scope)} {b.pick('+=', '^=', '=')} {value(b, scope)};\n"


def library_call(b, scope):
    target, source = place(b, scope), value(b, scope)
    calls = [
        f"put(&{target}, {source});\n",
        f"add_at(&{target}, {source});\n",
        f"{target} += peek(&{b.pick(*scope.readable, *scope.writable)});\n",
        f"{{ unsigned other = {source}; exchange(&other, &{target}); {target} += other; }}\n",
    ]
    if b.is_cpp:
        calls += [f"add_to({target}, {source});\n", f"{target} = larger({target}, {source});\n"]
    return b.pick(*calls)


def runtime_like_call(b, scope):
    return (
        f"{{ unsigned handle = {value(b, scope)}; {b.pick(*RUNTIME_LIKE)}(&handle, &{place(b, scope)}); }}\n"
    )


def recursion(b, scope):
    name = b.global_name("descend")
    prototype = f"unsigned {name}(unsigned *above, unsigned depth)"
    steps = "".join(
        b.optional(b.pick("*above += here;\n", "here = here * 3u + 1u;\n", "here += *above;\n"))
        for _ in range(b.between(0, 2))
    )
    call = f"{name}(&here, depth - 1)"
    ending = b.pick(
        f"return {call};\n",
        f"const unsigned below = {call};\n*above += here;\nreturn below + here;\n",
        f"{call};\n*above = here + depth;\nreturn 1;\n",
    )
    body = f"if (depth == 0) return *above;\nunsigned here = *above + depth;\n{steps}{ending}"
    b.definitions[name] = Definition(f"{prototype} {{\n{body}}}\n", prototype, True)
    start = f"unsigned top = {value(b, scope)}; const unsigned got = {name}(&top, {value(b, scope)} % 5u);"
    return f"{{ {start} {place(b, scope)} += got + top; }}\n"


def struct_by_value(b, scope):
    (kind, members), name = odd_struct(b), b.global_name("turn")
    prototype = f"{kind} {name}({kind} r, unsigned x)"
    if b.chance(0.5):
        body = f"r.{b.pick(*members)} += x;\n"
    else:
        body = f"{kind} *p = &r;\np->{members[0]} ^= peek(&x) + p->{members[-1]};\n"
    b.definitions[name] = Definition(f"{prototype} {{\n{body}return r;\n}}\n", prototype, True)
    return (
        f"{{ {kind} given = {{0}}; given.{b.pick(*members)} = {value(b, scope)};\n"
        f"const {kind} got = {name}(given, {value(b, scope)});\n"
        f"{place(b, scope)} += {struct_digest('got', members)} - {struct_digest('given', members)}; }}\n"
    )


def math_call(b, scope):
    target, number = place(b, scope), f"({value(b, scope)} % 999u) * 0.25"
    if not scope.is_replicated and b.chance(0.6):
        whole = f"reals[{scope.own_cells(1)}]"
        return f"{target} += (unsigned)(4 * modf({whole} + {number}, &{whole}));\n"
    return b.pick(
        f"{{ double w = {number}; const double f = modf(w, &w); {target} += (unsigned)(4 * f + 8 * w); }}\n",
        f"{{ int e; const double f = frexp({number}, &e); {target} += (unsigned)(1024 * f + e + 2); }}\n",
    )


def local_array(b, scope):
    size = b.pick(2, 5, 17)
    return (
        f"{{ unsigned table[{size}];\n"
        f"for (unsigned e = 0; e < {size}; ++e) table[e] = e + {value(b, scope)};\n"
        f"{place(b, scope)} += peek(&table[{value(b, scope)} % {size}u]); }}\n"
    )


def local_lambda(b, scope):
    target, source = place(b, scope), value(b, scope)
    if b.chance(0.5):
        return f"[&](unsigned y) {{ {target} += y + {source}; }}({value(b, scope)});\n"
    return f"{{ auto f = [=](unsigned y) {{ return y * {source}; }}; {target} += f({value(b, scope)}); }}\n"


def atomic_mark(b, scope):
    return f"#pragma omp atomic\nmarks[{value(b, scope)} % {MARKS}u] += {value(b, scope)} | 1u;\n"


def tasks(b, scope):
    name = b.name("job")
    first = f"#pragma omp task shared({name}) depend(out: {name})\n{name} += {value(b, scope)};\n"
    second = f"#pragma omp task shared({name}) depend(inout: {name}){b.pick('', ' if(0)', ' final(1)')}\n"
    both = b.optional(first) + b.optional(f"{second}{name} = {name} * 3u + {value(b, scope)};\n")
    waited = b.pick(f"{both}#pragma omp taskwait\n", f"#pragma omp taskgroup\n{{\n{both}}}\n")
    return f"{{ unsigned {name} = 1;\n{waited}{place(b, scope)} += {name}; }}\n"


def simple_statements(b, scope):
    """The weight of each statement that is valid in the scope."""
    if scope.is_replicated and not scope.writable:
        return {}
    return {
        assign: 4,
        library_call: 6,
        runtime_like_call: 1,
        recursion: 1,
        struct_by_value: 1,
        math_call: 1.5,
        local_array: 1,
        local_lambda: b.is_cpp,
        atomic_mark: 3 * ("atomic" in scope.allowed and not scope.is_replicated),
        tasks: 0.7 * ("task" in scope.allowed),
    }
