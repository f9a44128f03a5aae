"""Types and operators whose reductions give the same result in any order."""

from collections.abc import Callable
from dataclasses import dataclass

from scope import Definition

UNSIGNED = ("unsigned", "unsigned", "unsigned long", "unsigned char", "unsigned short")
SIGNED = ("int", "long", "short", "signed char")
# _Float16 holds every whole number up to 2048.
MOST_HALF_TERMS = 2000


@dataclass
class Reduction:
    type: str
    operator: str
    initial: str
    update: Callable[[str, str], str]
    digest: Callable[[str], str]


def combine(kind, operator, place, operand):
    if operator in ("min", "max"):
        return f"if ({operand} {'<' if operator == 'min' else '>'} {place}) {place} = {operand};"
    if operator == "*":
        return f"{place} = ({kind})(1ul * {place} * {operand});"
    return f"{place} = {place} {operator} {operand};"


def arithmetic(kind, operator, initial, operand, digest):
    def update(place, source):
        return f"{{ const {kind} term = ({kind})({operand.format(source)}); " + (
            f"{combine(kind, operator, place, 'term')} }}\n"
        )

    return Reduction(kind, operator, initial, update, digest.format)


def unsigned_integer(b, _terms, kind=None):
    kind = kind or b.pick(*UNSIGNED)
    operator = b.pick("+", "+", "+", "+", "*", "&", "|", "^", "min", "max", "&&", "||")
    operand = {
        "*": "{} * 2u + 1u",
        "&": "~(1u << {} % 23u)",
        "|": "1u << {} % 23u",
        "&&": "{} % 61u != 0",
        "||": "{} % 61u == 0",
    }.get(operator, "{} * 0x100000001ul")
    initial = {"&": "255", "min": "250", "&&": "1", "||": "0"}.get(operator, "3")
    digest = "(unsigned)({0} % 4294967291ul)"
    return arithmetic(kind, operator, initial, operand, digest)


def signed_integer(b, _terms):
    kind = b.pick(*SIGNED)
    operator = b.pick("min", "max", "^", *(["+"] * 3 if kind in ("int", "long") else []))
    operand = f"(int)({{}} % 100u) - {b.pick(0, 50, 110)}"
    return arithmetic(kind, operator, b.pick("-120", "5", "120"), operand, "(unsigned){}")


def floating(b, _terms):
    operand = f"(int)({{}} % 64u) - {b.pick(0, 70)}"
    kind, operator = b.pick("float", "double"), b.pick("+", "+", "min", "max")
    return arithmetic(kind, operator, b.pick("-99", "99"), operand, "(unsigned)(long){}")


def half(b, terms):
    operator = b.pick("+", "+", "max") if terms <= MOST_HALF_TERMS else "max"
    operand = "(float)({} % 2u)" if operator == "+" else "(float)({} % 999u)"
    return arithmetic("_Float16", operator, "2", operand, "(unsigned)(float){}")


def boolean(b, _terms):
    if b.chance(0.5):
        return arithmetic("bool", "&&", "1", "{} % 61u != 0", "(unsigned){}")
    return arithmetic("bool", "||", "0", "{} % 61u == 0", "(unsigned){}")


def complex_number(b, _terms):
    def update(place, source):
        return f"__real__ {place} += {source} % 9u; __imag__ {place} += 1;\n"

    digest = "((unsigned)__real__ {0} * 1009u + (unsigned)__imag__ {0})"
    return Reduction(f"_Complex {b.pick('float', 'double')}", "+", "1", update, digest.format)


def odd_struct(b):
    """Defines a struct of an awkward size or alignment, and returns its name and its unsigned members."""
    name = b.global_name("Record")
    if b.chance(0.6):
        count = b.pick(1, 2, 3, 3, 5, 6, 7, 9)
        text = f"{b.pick(*UNSIGNED, 'unsigned char', 'unsigned char')} m[{count}];"
        members = [f"m[{index}]" for index in range(count)]
    else:
        members = [f"m{index}" for index in range(b.between(2, 4))]
        text = " ".join(f"{b.pick(*UNSIGNED)} {member};" for member in members)
    attribute = b.optional(b.pick("", "", "", "__attribute__((packed)) ", "__attribute__((aligned(16))) "))
    b.definitions[name] = Definition(f"typedef struct {attribute}{name} {{ {text} }} {name};\n")
    return name, members


def struct_digest(place, members):
    return "(" + " + ".join(f"(unsigned){place}.{m} * {2 * n + 1}u" for n, m in enumerate(members)) + ")"


def user_defined(b, _terms):
    kind, members = odd_struct(b)
    merge, operator = b.global_name("merge"), b.global_name("merged")
    rule = b.pick("x.{0} += y.{0};", "x.{0} ^= y.{0};", "if (y.{0} > x.{0}) x.{0} = y.{0};")
    prototype = f"{kind} {merge}({kind} x, {kind} y)"
    body = "".join(rule.format(member) + "\n" for member in members)
    b.definitions[merge] = Definition(f"{prototype} {{\n{body}return x;\n}}\n", prototype, True)
    b.definitions[operator] = Definition(
        f"#pragma omp declare reduction({operator} : {kind} : omp_out = {merge}(omp_out, omp_in))"
        " initializer(omp_priv = {0})\n"
    )

    def update(place, source):
        fill = " ".join(f"term.{m} = seed + {37 * n}u;" for n, m in enumerate(members))
        return (
            f"{{ const unsigned seed = {source}; {kind} term; {fill} {place} = {merge}({place}, term); }}\n"
        )

    return Reduction(kind, operator, "{1}", update, lambda place: struct_digest(place, members))


def any_reduction(b, terms, is_array=False):
    weights = {unsigned_integer: 8, signed_integer: 3, floating: 3, half: 1, complex_number: 1}
    # Clang emits invalid IR for a reduction over an array of bool, even with no offloading.
    return b.choose(weights | {user_defined: 3, boolean: not is_array})(b, terms)
