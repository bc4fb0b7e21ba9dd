"""Reads what was recorded, as {pid: {flow: Recorded}}."""

import collections
import re

from harness import dump, info

from .compare import Node, Recorded


def from_trace(path):
    """Also returns what else the trace says: wrapped, estimated, and its omissions' causes."""
    processes, stacks, run = collections.defaultdict(dict), {}, info(path)
    for trace in run["traces"]:
        muted = frozenset(entry["name"] for entry in trace["muted"])
        for thread in trace["threads"]:
            name, flows = thread["name"], processes[trace["pid"]]
            assert name not in flows, f"two threads are named {name}"
            flows[name] = Recorded(Node(name), thread["lost"], thread["not_kept"], muted)
            stacks[thread["thread"]] = [flows[name].root]
    says = {omission["cause"] for omission in run["omissions"]}
    says |= {"wrapped"} if re.search("flight recorder|rotated", run["extent"] or "") else set()
    for event in dump(path):
        stack, flags = stacks[event["thread"]], set(event.get("flags", ()))
        says, flags = says | flags & {"estimated"}, flags - {"estimated"}
        # An unknown root stands for any stack at all, and so also for a span whose enter was lost.
        is_adrift = any("unknown" in node.flags for node in stack[1:2])
        faults = ["rec.misuse"] if is_adrift else ["rec.misuse", "rec.stray"]
        assert event["event"] not in faults, f"the trace has {event}"
        if event["event"] == "span.enter":
            push(stack, Node(event["name"], flags))
        elif event["event"] == "span.exit":
            stack.pop().flags |= flags
    return processes, says


def from_backend(path, pids):
    """The lines read PID FLOW EVENT NAME. A child starts with its parent's open calls."""
    processes, stacks = collections.defaultdict(dict), collections.defaultdict(dict)

    def stack_of(pid, flow):
        if flow not in stacks[pid]:
            processes[pid][flow] = Recorded(Node(flow))
            stacks[pid][flow] = [processes[pid][flow].root]
        return stacks[pid][flow]

    for line in path.read_text().splitlines():
        pid, flow, event, name = line.split(" ", 3)
        stack = stack_of(int(pid), flow)
        if event == "fork":
            for flow, stack in stacks[pids[0]].items():
                for node in stack[1:]:
                    push(stack_of(int(pid), flow), Node(node.name, {"open", "inherited"}))
        elif event == "enter":
            push(stack, Node(name, {"open"}))
        else:
            assert event == "exit" and stack[1:] and stack[-1].name == name, f"unpaired: {line}"
            stack.pop().flags -= {"open"}
    return processes


def push(stack, node):
    stack[-1].children.append(node)
    stack.append(node)
