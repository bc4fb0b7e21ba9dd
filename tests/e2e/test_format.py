"""docs/format.md is enough to write a decoder from: reference.py finds what `dump` finds."""

import json
import math
import os
from pathlib import Path

import pytest
from faults import LOSSY, STALLABLE
from harness import dump, info, record, rectrace
from reference import Trace
from scripts import random_script
from tracing import traced

pytest_plugins = ["commands"]

PATH = Path("trace.rtrace")
KINDS = {"enter": "span.enter", "exit": "span.exit", 2: "rec.stray", 3: "rec.gap"} | dict(
    enumerate(
        """rec.wait rec.block rec.misuse span.attr span.error span.color span.remote
        span.traceparent log counter frame mem.alloc mem.free lock.wait lock.acquire lock.release
        link.create link.begin link.end task.resume task.suspend lock.give_up sched.sample
        sched.switch""".split(),
        16,
    )
)
PLACE_ONLY = {20, 21, 27, 28}  # notes whose site has no name to show
clocks = pytest.mark.parametrize("clock", ["logical", "auto"])


def plain(value):
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.decode() if isinstance(value, bytes) else value


def compare(path=PATH):
    """Holds the two decoders against each other, and returns the kinds of event seen."""
    trace, lines = Trace(path), dump(path, waits=True)
    timed = trace.process.clock != 0
    origin, key = (trace.process.start_ns, "t_ns") if timed else (0, "t_ticks")
    for number, thread in trace.threads.items():
        own = [line for line in lines if line["thread"] == str(number)]
        # `dump` ends the spans that are left open.
        assert len(own) == len(thread.events) + len(thread.stack)
        assert all(one[key] <= later[key] for one, later in zip(own, own[1:]))
        for event, line in zip(thread.events, own):
            if event.kind == "earlier":
                assert line["id"] == event.id and "earlier" in line["flags"]
                continue
            assert line["event"] == KINDS[event.kind]
            assert event.time is None or line[key] == event.time - origin
            assert event.id is None or event.id == line.get("id", line.get("span"))
            if event.site and event.kind not in PLACE_ONLY:
                # It tells namesakes apart by their files.
                assert line["name"].split(" (")[0] == plain(trace.sites[event.site].name)
            if "value" in line or "values" in line:
                assert line.get("values", [line.get("value")]) == list(map(plain, event.values))
    assert {line["thread"] for line in lines} <= set(map(str, trace.threads))
    return {line["event"] for line in lines}


@clocks
def test_threads_strays_unwinding_and_a_death(cli, clock):
    steps = ["+main", "{worker", *random_script(1), "}", *"+a +b ^ +c - ! s2000 +d k9".split()]
    cli.record(steps, clock=clock, status=-9)
    assert compare() - {"rec.wait"} == {"span.enter", "span.exit", "rec.stray"}
    trace, (facts,) = Trace(PATH), info()["traces"]
    assert (trace.ending.kind, trace.ending.status, trace.ending.recovered) == (3, 9, 1)
    assert (trace.process.pid, trace.process.ring_size) == (facts["pid"], facts["ring_bytes"])
    assert trace.process.command.decode().split("\0")[:-1] == facts["command"]
    assert trace.threads[2].name == b"worker"


def test_wide_codes_and_many_chunks(cli):
    cli.record(["+main"] + random_script(2, 6000, [f"n{i}" for i in range(900)]), "--ring=64K")
    compare()
    assert len(Trace(PATH).sites) > 256 and Trace(PATH).threads[1].sequence > 2


@clocks
def test_gaps(build, clock):
    record(build("forest.c", *STALLABLE), 3, 3, 30_000, env={**LOSSY, "REC_CLOCK": clock})
    assert "rec.gap" in compare()


def test_functions_with_their_modules_and_sources():
    program = traced("gcc", "-O0", "lexer.c", "parser.c")
    rectrace("record", "--filter=-lex*", program)
    compare()
    entries = Trace(PATH).entries
    assert os.fsencode(program) in {module.path for module in entries["Module"]}
    assert any(source.file.endswith(b"parser.c") for source in entries["Source"])
    assert [change.text for change in entries["Change"] if change.kind == 1] == [b"-lex*"]


@clocks
def test_every_kind_of_note(build, clock):
    record(build("notes.c"), env={"REC_CLOCK": clock})
    elsewhere = {"rec.stray", "rec.gap", "rec.wait", "rec.block", "rec.misuse"}
    elsewhere |= {"lock.give_up", "sched.sample", "sched.switch"}  # the golden traces have these
    assert compare() - elsewhere == set(KINDS.values()) - elsewhere


@clocks
@pytest.mark.sanitized
def test_numbers_that_are_stored_as_differences_come_back_exactly(build, clock):
    printed = record(build("numbers.c"), 2000, env={"REC_CLOCK": clock}).stdout
    marks = [line for line in dump() if line["event"] in ("log", "span.attr", "counter")]
    decoded = [mark["values"] if mark["event"] == "log" else [mark["value"]] for mark in marks]
    assert decoded == list(map(json.loads, printed.splitlines()))
    compare()
    assert Trace(PATH).repeats > 25_000


def test_a_flight_recording_starts_in_the_middle(build):
    record(build("forest.c"), 4, 1, 200_000, env={"REC_KEEP": "64K", "REC_RING": "64K"})
    compare()
    trace = Trace(PATH)
    (thread,) = trace.threads.values()
    assert trace.process.keep == 65536 and len(thread.events) < thread.ordinal == 400_000
