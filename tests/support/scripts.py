"""Scripts for programs/script.c, and a model of what the decoder must find in their traces."""

import collections
import random

COMPILER = "+main +parse_module +parse_function +parse_expr - - +parse_function - - +codegen - -"
ODD_NAMES = [
    b'say "hi" \\ there',
    b"two\nlines",
    b"a;b,c",
    b"</script>",
    b"\x1b[31mred\xc2\x9b",
    b"=1+1",
    b"bad\xff\xc0\xaf",
    "right\u202eleft".encode(),
    b"step 12",
    b"x" * 65536,
]
ODD_SCRIPT = [b"+outer"] + [step for name in ODD_NAMES for step in (b"+" + name, b"-")] + [b"-"]

Call = collections.namedtuple("Call", "path total self")


def random_script(seed, calls=400, names="abcdef"):
    """A balanced script whose names recur at several depths."""
    rng = random.Random(seed)
    steps, depth = [], 0
    for _ in range(calls):
        while depth and rng.random() < (0.3 if depth < 5 else 0.6):
            steps.append("-")
            depth -= 1
        steps.append("+" + rng.choice(names))
        depth += 1
    return steps + ["-"] * depth


def calls_of(steps):
    """The calls of a balanced script, with their times on the logical clock."""
    stack, calls = [], []
    for tick, step in enumerate(steps):
        if step != "-":
            stack.append([step[1:], tick, 0])
            continue
        path = tuple(frame[0] for frame in stack)
        _, start, children = stack.pop()
        calls.append(Call(path, tick - start, tick - start - children))
        if stack:
            stack[-1][2] += tick - start
    return calls


def recursion(names, times):
    return ["+" + name for name in names] * times + ["-"] * (len(names) * times)


def nodes_of(children, path=()):
    """The nodes of `tree --json`, by path."""
    nodes = {}
    for node in children:
        nodes[path + (node["name"],)] = node
        nodes.update(nodes_of(node["children"], path + (node["name"],)))
    return nodes
