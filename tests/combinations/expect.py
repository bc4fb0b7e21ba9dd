"""Chooses a filter and a sample for a program, and works out the trees that they leave."""

import collections
import itertools
import random

from .compare import Node


def settings(seed, processes):
    """The fields that a factor's variables may name."""
    dice, calls = random.Random(seed), [call for each in processes for call in each.calls]
    names = sorted({call.name for call in calls if call.name != call.flow})
    # A span that a subtree or a sample starts at must get its own exit.
    left = {call.name for call in calls if call.end == "unwound" and call.name[0] == "s"}
    roots = sorted({call.parent.name for call in calls if call.parent} & set(names) - left)
    counts = collections.Counter(call.name for call in calls)
    roots = roots or names

    def rules(form, among, one_in):
        return ",".join(form % name for name in dice.sample(among, len(among) // one_in + 1))

    return {
        "hide": rules("-%s", names, 3),
        "show": rules("%s", names, 2),
        "hide_subtree": rules("-%s/**", roots, 8) + "," + rules("%s", names, 10),
        "show_subtree": rules("%s/**", roots, 4) + "," + rules("-%s", names, 10),
        "one": dice.choices(roots, [min(counts[name], 9) for name in roots])[0],
    }


def filtered(calls, text):
    """The calls that the filter shows. The last rule that matches decides."""
    rules = text.split(",") if text else []
    last = {rule.lstrip("-"): number for number, rule in enumerate(rules)}
    shows = [rule[0] != "-" for rule in rules] + [not rules or rules[0][0] == "-"]
    around, shown = {None: -1}, set()
    for call in calls:
        around[call] = max(around[call.parent], last.get(f"{call.name}/**", -1))
        if shows[max(around[call], last.get(call.name, -1))]:
            shown.add(call)
    return shown


def left_unseen(process, env, muted):
    """The names of the spans that a jump leaves along with a function that is not recorded.

    A span has no stack pointer, so nothing shows that it was not the catcher's own.
    """
    shown = filtered(process.calls, env.get("REC_FILTER"))
    return {
        call.name
        for call in process.calls
        if call.name[0] == "s"
        and call.end == "unwound"
        and (call.owner not in shown or call.owner.name in muted)
    }


def samples(calls, shown, name):
    """For each call, the one that sampling keeps or leaves out with it, or None."""
    heads = {}
    for call in calls:
        is_head = call in shown and name in ("", call.name)
        heads[call] = heads.get(call.parent) or (call if is_head else None)
    return heads


def trees(calls, shown, unseen):
    """A root for each flow, by its name, without the `unseen` flags."""
    roots, nodes = {}, {}
    for call in calls:
        in_flow = call.parent and call.parent.flow == call.flow
        above = nodes[call.parent] if in_flow else roots.setdefault(call.flow, Node(call.flow))
        nodes[call] = above
        if call in shown and (call.inherited or not call.before_fork):
            nodes[call] = Node(call.name, {call.end, "inherited" * call.inherited} - {"", *unseen})
            above.children.append(nodes[call])
    return roots


def candidates(process, thread, env, muted):
    """Yields the trees that a thread and its tasks may have, and whether they must be whole.

    Sampling may start its count anywhere, and again in a child. Once it counts a muted function no
    more, there is no telling what it keeps.
    """
    calls = [call for call in process.calls if call.thread == thread]
    shown = filtered(calls, env.get("REC_FILTER"))
    unseen = ["unwound"] if "BACKEND" in env else []
    name, _, rate = env.get("REC_SAMPLE", "1").rpartition(":")
    heads, starts = samples(calls, shown, name), range(int(rate))
    counted = [call for call in calls if heads[call] is call]
    if rate != "1" and any(call.name in muted for call in counted):
        yield trees(calls, shown, unseen), False
        return
    for pair in itertools.product(starts, starts if process.number else [0]):
        counters = [itertools.count(start) for start in pair]
        skipped = {call for call in counted if next(counters[call.before_fork]) % int(rate)}
        yield trees(calls, {call for call in shown if heads[call] not in skipped}, unseen), True
