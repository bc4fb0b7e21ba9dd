"""What a program records is what the decoder finds."""

import collections
import os
import re
from pathlib import Path

import pytest
from faults import STALLABLE, STALLED
from harness import info, record, rectrace

pytestmark = pytest.mark.sanitized

COMPILER_DUMP = """\
1 span.enter main id=1 parent=0 t=1 thread=1
2 span.enter parse_module id=2 parent=1 t=2 thread=1
3 span.enter parse_function id=3 parent=2 t=3 thread=1
4 span.enter parse_expr id=4 parent=3 t=4 thread=1
5 span.exit parse_expr id=4 dt=1 thread=1
6 span.exit parse_function id=3 dt=3 thread=1
7 span.enter parse_function id=5 parent=2 t=7 thread=1
8 span.exit parse_function id=5 dt=1 thread=1
9 span.exit parse_module id=2 dt=7 thread=1
10 span.enter codegen id=6 parent=1 t=10 thread=1
11 span.exit codegen id=6 dt=1 thread=1
12 span.exit main id=1 dt=11 thread=1
"""
LINE = re.compile(r"span\.(enter|exit) (\S+) id=(\d+) (?:parent=(\w+) )?d?t=(\d+) thread=\d+(.*)")
THREADS = 4

Event = collections.namedtuple("Event", "kind name id parent time")


def test_the_logical_dump_is_the_same_on_every_run(build):
    for _ in range(3):
        record(build("compiler.c"), env={"REC_CLOCK": "logical"})
        result = rectrace("dump")
        assert (result.stdout, result.stderr) == (COMPILER_DUMP, "")


def emitted(thread):
    """The events that forest.c says it made, with their logical times."""
    events, stack, count = [], [], 0
    for tick, step in enumerate(Path(thread).read_text(), 1):
        if step == "-":
            enter = stack.pop()
            events.append(Event("exit", enter.name, enter.id, "", tick - enter.time))
        else:
            count += 1
            stack.append(Event("enter", step, count, str(stack[-1].id if stack else 0), tick))
            events.append(stack[-1])
    return events


def decoded(thread):
    """Each event, with the words for what was inferred of it."""
    lines = LINE.findall(rectrace("dump", "--thread", thread).stdout)
    return [(Event(k, name, int(n), p, int(t)), words.split()) for k, name, n, p, t, words in lines]


@pytest.mark.parametrize("seed, clock", enumerate(["logical", "auto", "monotonic"]))
def test_random_trees_come_back_exactly_under_wait(build, seed, clock):
    env = {"REC_CLOCK": clock, "REC_RING": "64K"}
    assert record(build("forest.c"), seed, THREADS, 10_000, env=env).stderr == ""
    assert [info()[key] for key in ("events", "lost", "threads")] == [THREADS * 20_000, 0, THREADS]
    fields = len(Event._fields) - (clock != "logical")
    for thread in (f"grower{i}" for i in range(THREADS)):
        found = [(event[:fields], words) for event, words in decoded(thread)]
        assert found == [(event[:fields], []) for event in emitted(thread)]


@pytest.mark.parametrize("seed, clock", enumerate(["logical", "auto"]))
@pytest.mark.parametrize("sink", [STALLED, {}], ids=["stalled", "racing"])
def test_under_drop_the_books_balance_and_no_parent_is_false(build, sink, seed, clock):
    # On one core, the flusher seldom keeps up with all four.
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    env = {"REC_CLOCK": clock, "REC_RING": "64K", "REC_FULL": "drop", **sink}
    program = build("forest.c", *STALLABLE)
    message = record(*one_core, program, seed, THREADS, 60_000, env=env).stderr
    facts = info()
    told = rf"librec: {facts['lost']} events were lost.*REC_FULL=wait.*\n"
    assert re.fullmatch(told if sink or facts["lost"] else "", message)
    assert facts["threads"] == THREADS
    for thread in facts["traces"][0]["threads"]:
        assert thread["events"] + thread["lost"] == 120_000
        truth = {(event.kind, event.id): event for event in emitted(thread["name"])}
        for event, words in decoded(thread["name"]):
            real = truth[event.kind, event.id]
            assert event.name == real.name or "unknown" in words
            assert event.parent in (real.parent, "unknown")
            assert event.time == real.time or words or clock != "logical"


def test_the_ring_of_an_exited_thread_is_used_again(build):
    def ring_bytes(threads):
        Path("script").write_bytes(b"{t\0+a\0-\0}\0" * threads + b"k9\0")
        record(build("script.c"), "script", status=-9)
        (rings,) = Path(os.environ["REC_RING_DIR"]).iterdir()
        used = rings.stat().st_blocks * 512
        rectrace("recover")
        assert info()["threads"] == threads
        return used

    assert ring_bytes(2000) < 200 * ring_bytes(1)
