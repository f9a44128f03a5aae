"""Source text as a tree of parts that can be dropped.

The generator writes plain strings, and marks the parts. Parts that share a tag go together, such as a clause
and the statements that need it. Invariant: dropping any set of tags leaves a valid, race-free program.
"""

import re
from dataclasses import dataclass, field

OPEN, TEXT, OTHERWISE, CLOSE = "\x01", "\x02", "\x03", "\x04"


@dataclass
class Part:
    tag: str
    children: list = field(default_factory=list)
    otherwise: str = ""


def mark(tag, text, otherwise=""):
    return f"{OPEN}{tag}{TEXT}{text}{OTHERWISE}{otherwise}{CLOSE}" if text else ""


def parse(marked):
    stack = [Part("")]
    for tag, otherwise, text in re.findall("\x01(.*?)\x02|\x03([^\x04]*)\x04|([^\x01\x03]+)", marked):
        if tag:
            part = Part(tag)
            stack[-1].children.append(part)
            stack.append(part)
        elif text:
            stack[-1].children.append(text)
        else:
            stack.pop().otherwise = otherwise
    return stack[0]


def render(part, dropped):
    if isinstance(part, str):
        return part
    if part.tag in dropped:
        return part.otherwise
    return "".join(render(child, dropped) for child in part.children)


def add_sizes(part, dropped, sizes):
    """Adds up, for each tag that is left, the characters that it stands for."""
    if isinstance(part, str):
        return len(part)
    if part.tag in dropped:
        return 0
    size = sum(add_sizes(child, dropped, sizes) for child in part.children)
    if part.tag:
        sizes[part.tag] = sizes.get(part.tag, 0) + size
    return size
