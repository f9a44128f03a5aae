"""Loop nests in canonical form, with awkward index types, bounds, steps and trip counts."""

import math
from dataclasses import dataclass

INDEX_TYPES = ("int", "int", "int", "unsigned", "long", "unsigned long", "short")


@dataclass
class Nest:
    bounds: str
    headers: str
    ordinal: str
    trips: int
    depth: int


def trip_counts(b, depth, most):
    if depth == 1:
        awkward = [0, 1, 2, 3, 5, 7, 8, 31, 32, 33, 33, 63, 64, 65, 70, 100, 129, 257, 3000, 9001]
        return [b.pick(*(trips for trips in awkward if trips <= max(most, 2)))]
    counts = []
    for level in range(depth):
        room = max(1, most // math.prod(counts))
        counts.append(b.between(1, min(room, 110 if level == depth - 1 or b.chance(0.2) else 6)))
    b.random.shuffle(counts)
    return counts


def loop(b, trips):
    """Returns the declarations of the bounds, the header, and the number of the iteration."""
    index, kind = b.name("i"), b.pick(*INDEX_TYPES)
    if b.chance(0.4):
        end = b.name("end")
        bounds = f"const {kind} {end} = {b.maybe_hidden(trips)};\n"
        return bounds, f"for ({kind} {index} = 0; {index} {b.pick('<', '<', '!=')} {end}; ++{index})\n", index
    step = b.pick(1, 1, 2, 3)
    first = b.between(4, 9) if kind.startswith("unsigned") else b.between(-20, 9)
    is_inclusive = b.chance(0.4)
    last = first + trips * step - b.between(0, step - 1) - is_inclusive
    low, high, equal = b.name("low"), b.name("high"), "=" * is_inclusive
    bounds = f"const {kind} {low} = {b.maybe_hidden(first)}, {high} = {b.maybe_hidden(last)};\n"
    if b.chance(0.3):
        header = f"for ({kind} {index} = {high}; {index} >{equal} {low}; {index} -= {step})\n"
        return bounds, header, f"({high} - {index}) / {step}"
    header = f"for ({kind} {index} = {low}; {index} <{equal} {high}; {index} += {step})\n"
    return bounds, header, f"({index} - {low}) / {step}"


def nest(b, most_trips):
    counts = trip_counts(b, b.pick(1, 1, 1, 1, 2, 2, 3), most_trips)
    bounds = headers = ordinal = ""
    for trips in counts:
        own_bounds, header, number = loop(b, trips)
        bounds += own_bounds
        headers += header
        ordinal = f"({ordinal}) * {trips} + {number}" if ordinal else number
    return Nest(bounds, headers, ordinal, math.prod(counts), len(counts))


def schedule(b):
    kind = b.pick("static", "static, 1", "static, 5", "dynamic", "dynamic, 2", "guided", "auto", "runtime")
    return f" schedule({b.pick('', '', '', 'monotonic: ')}{kind})"


def dist_schedule(b):
    return f" dist_schedule({b.pick('static', 'static, 128', 'static, 7', 'static, 1')})"
