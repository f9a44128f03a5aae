"""The ways in which a Fortran procedure can come by an array of two dimensions."""

from dataclasses import dataclass

TYPES = ("integer", "integer(8)", "integer(2)", "real", "real(8)", "real(8)", "complex(8)")


@dataclass
class Array:
    """`name` is how the kernel's procedure names it, and `whole` how the caller names all of its storage."""

    name: str
    type: str
    whole: str
    in_module: str = ""
    in_caller: str = ""
    setup: str = ""
    argument: str = ""
    dummy: str = ""
    in_procedure: str = ""


def draw_array(random, name, rows, columns, number):
    kind = random.choice(TYPES)
    first, second = random.choice([(1, 1), (1, 1), (0, -2), (3, 1)])
    shape = f"({first}:{first + rows - 1}, {second}:{second + columns - 1})"
    passed = {"name": name, "type": kind, "whole": name, "argument": name, "dummy": name}

    def section():
        """Of an array with twice the rows and columns."""
        down = random.choice([f"1:{rows}", f"2:{2 * rows}:2", f"{rows}:1:-1"])
        return f"({down}, {random.choice([f'2:{columns + 1}', f'1:{2 * columns}:2'])})"

    def explicit_shape():
        extent = random.choice([f"({rows}, {columns})", "(rows, columns)", "(0:rows - 1, columns)"])
        return Array(**passed, in_caller=f"{kind} :: {name}{shape}", in_procedure=f"{kind} :: {name}{extent}")

    def assumed_shape():
        attribute = random.choice(["", ", contiguous", ", optional", ", target"])
        dummy = f"{kind}{attribute} :: {name}{random.choice(['(:, :)', '(0:, -1:)'])}"
        return Array(**passed, in_caller=f"{kind} :: {name}{shape}", in_procedure=dummy)

    def strided():
        return Array(
            **passed | {"argument": name + section()},
            in_caller=f"{kind} :: {name}({2 * rows}, {2 * columns})",
            in_procedure=f"{kind} :: {name}(:, :)",
        )

    def allocatable():
        declaration = f"{kind}, allocatable :: {name}(:, :)"
        return Array(
            **passed, in_caller=declaration, setup=f"allocate({name}{shape})", in_procedure=declaration
        )

    def pointer():
        declaration = f"{kind}, pointer :: {name}(:, :)"
        return Array(
            **passed | {"whole": f"{name}_all"},
            in_caller=f"{declaration}\n{kind}, target :: {name}_all({2 * rows}, {2 * columns})",
            setup=f"{name}({first}:, {second}:) => {name}_all{section()}",
            in_procedure=declaration,
        )

    def in_module():
        lasts = random.random() < 0.5
        declaration = f"{kind}, allocatable :: {name}(:, :)" + f"\n!$omp declare target({name})" * lasts
        return Array(name, kind, name, declaration, setup=f"allocate({name}{shape})")

    def in_common_block():
        return Array(name, kind, name, f"{kind} :: {name}{shape}\ncommon /{name}_{number}/ {name}")

    def component():
        is_allocatable = random.random() < 0.7
        field = f"{kind}, allocatable :: v(:, :)" if is_allocatable else f"{kind} :: v{shape}"
        types = f"type {name}_t\ninteger :: before = 1\n{field}\nreal, allocatable :: unused(:)\nend type"
        path, outer = f"{name}%v", f"{name}_t"
        setup = ""
        if random.random() < 0.4:
            is_held = random.random() < 0.5
            types += f"\ntype {name}_o\ntype({name}_t){', allocatable' * is_held} :: inner\nend type"
            path, outer, setup = f"{name}%inner%v", f"{name}_o", f"allocate({name}%inner)\n" * is_held
        return Array(
            **passed | {"name": path, "whole": path},
            in_module=types,
            in_caller=f"type({outer}) :: {name}",
            setup=setup + f"allocate({path}{shape})" * is_allocatable,
            in_procedure=f"{random.choice(['type', 'class'])}({outer}) :: {name}",
        )

    ways = [explicit_shape, assumed_shape, strided, allocatable, pointer, in_module, in_common_block]
    return random.choice([*ways, component, component])()
