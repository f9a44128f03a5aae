"""The host code of a case: target constructs, data motion, queued work and lambdas."""

from dataclasses import dataclass

import tree
from scope import MARKS, Builder, Definition, Memory, Scope, value

from constructs import block, construct

SHAPES = {
    "target": 3,
    "target parallel": 2,
    "target parallel for": 2,
    "target parallel for simd": 1,
    "target parallel loop": 0.3,
    "target simd": 0.5,
    "target teams": 5,
    "target teams distribute": 7,
    "target teams distribute simd": 1,
    "target teams distribute parallel for": 6,
    "target teams distribute parallel for simd": 1,
    "target teams loop": 1.5,
}
SPREAD = "#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32)"


@dataclass
class Case:
    number: int
    kernels: int
    definitions: dict


def target_construct(b, scope):
    b.kernels += 1
    b.fuel = b.pick(1, 2, 2, 3, 3, 4)
    leaves = b.random.choices(list(SHAPES), list(SHAPES.values()))[0].split()
    groups = [[]]
    for leaf in leaves:
        if groups[-1] and groups[-1][-1] in ("target", "teams") and leaf != "simd" and b.chance(0.25):
            groups.append([])
        groups[-1].append(leaf)
    # A target region that holds a parallel one is sequential code, which blocks already produce.
    if "teams" not in leaves:
        groups = [leaves]
    if not b.chance(0.3):
        return construct(b, scope, groups)
    name = b.name("round")
    inner = scope.inner(readable=[*scope.readable, name], runs=3, depth=0)
    tag = b.tag()
    count = tree.mark(tag, "3", "1")
    return f"for (unsigned {name} = 0; {name} < {count}; ++{name}) {construct(b, inner, groups)}"


def strided_update(b, scope):
    """The serial program keeps the device's copy in a second array."""
    b.kernels += 1
    extents = [b.between(2, 9) for _ in range(b.pick(1, 1, 2, 2, 3))]
    kind = b.pick("unsigned", "unsigned", "unsigned char", "unsigned short", "unsigned long")
    shape, inner_shape = ("".join(f"[{extent}]" for extent in part) for part in (extents, extents[1:]))
    storage = b.pick("array", "array", "pointer", "member")
    text, array, mapped = f"{kind} data{shape};\n", "data", "data"
    if storage == "pointer":
        text = f"{kind} store{shape}, (*data){inner_shape} = store;\n"
        mapped = f"data[0:{extents[0]}]"
    elif storage == "member":
        text, array = f"struct {{ int id; {kind} cells{shape}; }} data;\ndata.id = 0;\n", "data.cells"
    indices = [f"e{level}" for level in range(len(extents))]
    at = "".join(f"[{index}]" for index in indices)
    every = "".join(f"for (int {i} = 0; {i} < {n}; ++{i})\n" for i, n in zip(indices, extents, strict=True))
    position = " + ".join(f"{index} * {10**level}u" for level, index in enumerate(indices))

    def update(direction):
        declarations = section = walk = ""
        for index, extent in zip(indices, extents, strict=True):
            stride, first = b.pick(1, 1, 2, 3), b.between(0, extent - 1)
            count = b.between(1, (extent - 1 - first) // stride + 1)
            if b.chance(0.2):
                first, count, stride = 0, extent, 1
            terms = []
            for number in (first, count, stride):
                name = b.name("bound")
                declarations += f"const int {name} = opaque({number});\n"
                terms.append(b.optional(name, str(number)) if b.chance(0.4) else str(number))
            section += f"[{':'.join(terms if stride > 1 or b.chance(0.3) else terms[:2])}]"
            walk += f"for (int {index} = {first}; {index} < {first + count * stride}; {index} += {stride}) "
        copy = f"mirror{at} = {array}{at}" if direction == "to" else f"{array}{at} = mirror{at}"
        directive = f"#pragma omp target update {direction}({array}{section})\n"
        return b.optional(f"{declarations}{directive}SERIAL({walk}{copy};)\n")

    text += f"{kind} mirror{shape};\n{every}mirror{at} = {array}{at} = {position};\n"
    text += f"#pragma omp target data map(to: {mapped})\n{{\n{every}{array}{at} += 100;\n{update('to')}"
    text += f"#pragma omp target map(alloc: {mapped})\n{every}ON_DEVICE({array}, mirror){at} += 7;\n"
    text += update("from") if b.chance(0.7) else ""
    whole = f"#pragma omp target update from({mapped})\n"
    whole += f"SERIAL({every.replace(chr(10), ' ')}{array}{at} = mirror{at};)\n"
    check = f"{every}out[{{0}}] = out[{{0}}] * 31u + (unsigned){array}{at};\n"
    text += check.format(scope.own_cells(1)) + b.optional(whole + check.format(scope.own_cells(1)))
    return f"{{\n{text}}}\n}}\n"


def queued_work(b, scope):
    arrays, size = ("first", "second", "third"), b.pick(1, 33, 200)
    every = f"for (unsigned e = 0; e < {size}; ++e)"
    listed = ", ".join(arrays)
    text = f"unsigned {', '.join(f'{name}[{size}]' for name in arrays)};\n"
    text += f"{every} first[e] = e, second[e] = 2 * e, third[e] = 7;\n"
    is_resident = b.chance(0.6)
    if is_resident:
        text += f"#pragma omp target enter data map(to: {listed}) nowait depend(out: {listed})\n"
    for _ in range(b.between(2, 3)):
        b.kernels += 1
        source, target = b.random.sample(arrays, 2)
        directive = b.pick(SPREAD, "#pragma omp target")
        # Transfers of an array that is not resident count as writes, for tasks that could overlap.
        clauses = f"depend({'in' if is_resident else 'inout'}: {source}) depend(inout: {target})"
        step = f"{every} {target}[e] = {target}[e] * 3u + {source}[e] + {value(b, scope)};\n"
        text += b.optional(f"{directive} {clauses}{b.optional(' nowait')}\n{step}")
    if is_resident:
        text += f"#pragma omp target exit data map(from: {listed}) nowait depend(inout: {listed})\n"
    text += f"#pragma omp taskwait\n{every} "
    text += scope.record("(first[e] + 3u * second[e] + 5u * third[e]) * (e + 1)")
    return f"{{\n{text}}}\n"


def undeferred(b, scope):
    b.kernels += 1
    name = b.global_name("result")
    clause = f"NOWAIT_IF({b.pick('0', 'opaque(0)')})"
    return (
        f"{{ static unsigned {name};\n#pragma omp target map(from: {name}) {clause}\n"
        f"{{ volatile unsigned count = 0;\nfor (int e = 0; e < 3000; ++e) count = count + 1;\n"
        f"{name} = count + {value(b, scope)}; }}\n{scope.record(name)}#pragma omp taskwait\n}}\n"
    )


def launcher(b):
    name = b.global_name("for_all")
    directive = b.pick(
        SPREAD, SPREAD, "#pragma omp target teams distribute num_teams(3)", "#pragma omp target"
    )
    b.definitions[name] = Definition(
        "template <class Body>\n"
        f"void {name}(unsigned n, unsigned *out, double *reals, unsigned *marks, Body body) {{\n"
        f"{directive} MAP_RESULTS\nfor (unsigned e = 0; e < n; ++e) body(e, out, reals, marks);\n}}\n"
    )
    return name


def lambda_call(b, scope, name, capture):
    b.kernels += 1
    b.fuel = b.pick(0, 0, 1)
    count = b.pick(1, 8, 33)
    inner = Scope("serial", scope.memory, [*scope.readable, "item"], cell="item", cells=count, runs=count)
    body = inner.record(value(b, inner)) + block(b, inner, 0)
    parameters = "unsigned item, unsigned *out, double *reals, unsigned *marks"
    return b.optional(f"{name}({count}, out, reals, marks, [{capture}]({parameters}) {{\n{body}}});\n")


def lambda_kernels(b, scope):
    name, text = launcher(b), ""
    for _ in range(b.between(1, 2)):
        if b.chance(0.6):
            text += lambda_call(b, scope, name, "=")
        else:
            call = lambda_call(b, scope, name, "&")
            text += f"#pragma omp target data map(to: {', '.join(scope.readable)})\n{{\n{call}}}\n"
    return text


def member_kernel(b, scope):
    inner = Scope("host", scope.memory, ["scale", "offset"])
    if b.chance(0.5):
        work = lambda_call(b, inner, launcher(b), b.pick("this", "this", "*this"))
    else:
        work = target_construct(b, inner)
    name = b.global_name("Object")
    b.definitions[name] = Definition(
        f"struct {name} {{\nunsigned scale, offset;\n"
        f"void run(unsigned *out, double *reals, unsigned *marks) {{\n"
        f"#pragma omp target data map(to: this[0:1])\n{{\n{work}}}\n}}\n}};\n"
    )
    return f"{name}{{{value(b, scope)}, 5}}.run(out, reals, marks);\n"


def generate(seed, number, is_cpp, without):
    b = Builder(seed, number, is_cpp, without)
    scope = Scope("host", Memory(), ["h0", "h1"])
    weights = {target_construct: 30, strided_update: 3, queued_work: 0.7, undeferred: 0.3}
    weights |= {lambda_kernels: 1.5 * is_cpp, member_kernel: 1.5 * is_cpp}
    body = "".join(b.optional(b.choose(weights)(b, scope)) for _ in range(b.pick(1, 2, 2, 3)))
    cells = scope.memory.size + 1
    name = f"case_{number}"
    b.definitions[name] = Definition(
        f"void {name}(void) {{\nstatic unsigned cells[{cells}], tallies[{MARKS}];\n"
        f"static double numbers[{cells}];\n"
        "unsigned *out = cells, *marks = tallies;\ndouble *reals = numbers;\n"
        f"unsigned h0 = opaque({b.between(0, 999)}), h1 = {b.between(0, 999)};\n"
        f"{body}report({number}, out, reals, marks, {cells});\n}}\n"
    )
    for definition in b.definitions.values():
        maps = f"map(tofrom: out[0:{cells}], marks[0:{MARKS}], reals[0:{cells}])"
        definition.text = tree.parse(definition.text.replace("MAP_RESULTS", maps))
    return Case(number, b.kernels, b.definitions)
