"""Judges a recorded tree: it must be the true one, or a part of it that says what is missing."""

import difflib
import os
from dataclasses import dataclass, field

ENDLESS = {"open", "unwound", "exit-lost"}


@dataclass
class Node:
    name: str
    flags: set = field(default_factory=set)
    children: list = field(default_factory=list)

    def walk(self, depth=0):
        for child in self.children:
            yield depth, child
            yield from child.walk(depth + 1)

    def lines(self):
        return ["  " * depth + " ".join([n.name, *sorted(n.flags)]) for depth, n in self.walk()]


@dataclass
class Recorded:
    """One flow, and what the trace says that it lacks."""

    root: Node
    lost: int = 0  # events
    not_kept: int = 0  # events that a flight recorder has written over
    muted: frozenset = frozenset()
    excused: frozenset = frozenset()  # spans that have been taken out of `root`


def is_same_call(seen, true):
    flags = true.flags
    if "exit-lost" in seen.flags:
        flags = flags - {"unwound", "open"}
    if "unknown" in seen.flags:
        return True
    return seen.name == true.name and seen.flags - {"earlier", "exit-lost"} == flags


def is_part(seen, true, muted):
    """Whether the calls under `seen` are under `true`, in order. Only muted parents may be gone."""
    rest = true.children[::-1]
    for child in seen.children:
        while rest:
            candidate = rest.pop()
            if is_same_call(child, candidate) and is_part(child, candidate, muted):
                break
            if candidate.name in muted:
                rest += candidate.children[::-1]
        else:
            return False
    return True


def roots_adrift(seen):
    """After an overrun with jumps, an unknown root with no exit stands for any stack at all."""
    return [root for root in seen.children if "unknown" in root.flags and root.flags & ENDLESS]


def is_part_after_overruns(seen, true, muted):
    adrift = roots_adrift(seen)
    rest = Node(seen.name, seen.flags, [root for root in seen.children if root not in adrift])

    def are_in_order(calls):
        candidates = (node for _, node in true.walk())
        return all(
            any(is_same_call(call, node) and is_part(call, node, muted) for node in candidates)
            for call in calls
        )

    return is_part(rest, true, muted) and all(are_in_order(root.children) for root in adrift)


def events(root, without):
    """The enters and exits that were recorded, not inferred, in order."""
    for node in root.children:
        if node.name not in without and not node.flags & {"earlier", "unknown", "inherited"}:
            yield "enter", node.name
        yield from events(node, without)
        if node.name not in without and not node.flags & ENDLESS:
            yield "exit", node.name


def names(root, without):
    return [node.name for _, node in root.walk() if node.name not in without]


def may_be_absent(true, muted, wrapped):
    """A flow that recorded nothing is not listed, and a flight recorder forgets one that ended."""
    flags = [node.flags for _, node in true.walk() if node.name not in muted]
    idle = all(each == {"inherited", "open"} for each in flags)
    return idle or (wrapped and not any("open" in each for each in flags))


def fault(recorded, true, whole=True):
    """What is wrong, in words, or None."""
    gone = recorded.muted | recorded.excused
    if not is_part_after_overruns(recorded.root, true, gone):
        return "it is no part of the true tree"
    if not whole:
        return None
    seen, wanted = (list(events(root, gone)) for root in (recorded.root, true))
    missing, said = len(wanted) - len(seen), recorded.lost + recorded.not_kept
    # The calls that were open at such an overrun are marked, and their exits are not counted.
    unsaid = len(roots_adrift(recorded.root)) * max((at + 1 for at, _ in true.walk()), default=0)
    if missing > said + unsaid or (missing < said and not gone):
        return f"{missing} events are missing, and the trace says {said}"
    if not said and not unsaid and names(recorded.root, gone) != names(true, gone):
        return "an inherited call is missing"
    if not recorded.lost and not unsaid and seen != wanted[missing:]:
        return "what is missing is not the oldest part"
    return None


def without(root, names):
    """The tree that is left if these calls go, and their children stay."""
    children = [without(child, names) for child in root.children]
    kept = [node for each in children for node in (each.children if each.name in names else [each])]
    return Node(root.name, root.flags, kept)


def alike(recorded, true):
    """How many calls are the same, from the start."""
    return len(os.path.commonprefix([recorded.root.lines(), true.lines()]))


def difference(recorded, true):
    start = max(0, alike(recorded, true) - 6)
    lines = difflib.ndiff(*(root.lines()[start : start + 16] for root in (true, recorded.root)))
    shown = "\n".join(line for line in lines if line[0] != "?")
    return f"from call {start + 1}, - is true and + is recorded:\n{shown}"
