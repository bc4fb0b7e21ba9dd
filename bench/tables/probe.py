"""Manual spans in a loop on one thread, and what a recorder costs when nothing happens."""

import statistics

from bench.loops import TURNS, Loop, counter, recorded, timed_spans, unrecorded, whole
from bench.machine import LIBREC, ROOT, expect_whole, program, record, timed
from bench.rows import Row, Table


def store() -> Loop:
    return unrecorded("store", TURNS["logical"])


def logical() -> Loop:
    return whole("spans", "logical")


def irregular(clock: str) -> Loop:
    return whole("irregular", clock, fewer=TURNS[clock] // 4_000_000)


def without_rseq(clock: str) -> float:
    tunables = "glibc.pthread.rseq=0"
    result, trace = recorded("spans", TURNS[clock], REC_CLOCK=clock, GLIBC_TUNABLES=tunables)
    expect_whole(trace, result.events)
    return result.ns / whole("spans", clock).ns


def start_up_ms() -> float:
    added = []
    for _ in range(5):
        bare = timed(program("loops", f"-I{ROOT}/include", "-DREC_DISABLE"), "spans", 1, 1)
        usage, trace = record(program("loops", *LIBREC), "spans", 1, 1)
        expect_whole(trace, 2)
        added.append(usage.wall - bare.wall)
    return statistics.median(added) * 1e3


def idle_percent() -> float:
    """The cost of a longer sleep over a shorter one, which leaves out the start."""
    cpu = []
    for milliseconds in (200, 1200):
        result, trace = recorded("idle", milliseconds)
        expect_whole(trace, 2)
        cpu.append(result.running_cpu)
    return (cpu[1] - cpu[0]) * 100


ROWS = [
    Row("counter", "Bare read of the counter", "ns", lambda: counter().ns),
    Row("timed", "Timed event", "ns", lambda: timed_spans().ns),
    Row(
        "timed-ratio",
        "Timed event, over the bare read",
        "times",
        lambda: timed_spans().ns / counter().ns,
        at_most=1.10,
    ),
    Row("timed-rate", "Timed events", "M/s", lambda: timed_spans().millions),
    Row("timed-spans", "Timed spans", "M/s", lambda: timed_spans().millions / 2),
    Row("timed-cores", "Timed, cores used", "cores", lambda: timed_spans().cores),
    Row("timed-irregular", "Timed events, random calls", "M/s", lambda: irregular("auto").millions),
    Row("store", "Bare store to a ring", "ns", lambda: store().ns),
    Row("logical", "Event with no clock", "ns", lambda: logical().ns),
    Row(
        "logical-ratio",
        "Event with no clock, over the bare store",
        "times",
        lambda: logical().ns / store().ns,
        at_most=1.5,
    ),
    Row("logical-rate", "Events with no clock", "M/s", lambda: logical().millions, at_least=1000),
    Row("logical-cores", "No clock, cores used", "cores", lambda: logical().cores),
    Row(
        "logical-irregular",
        "Events with no clock, random calls",
        "M/s",
        lambda: irregular("logical").millions,
    ),
    Row(
        "no-rseq",
        "Timed event without rseq, over one with",
        "times",
        lambda: without_rseq("auto"),
        at_most=1.5,
    ),
    Row("no-rseq-logical", "The same with no clock", "times", lambda: without_rseq("logical")),
    Row(
        "off",
        "Probe with recording off, loop included",
        "ns",
        lambda: unrecorded("spans", TURNS["logical"]).ns,
        at_most=0.3,
    ),
    Row("start", "Added to a process's start and exit", "ms", start_up_ms, at_most=5),
    Row("idle", "Idle recorder", "% of a core", idle_percent, at_most=0.1, rounds=2),
]
TABLE = Table("probe", "Spans in a loop on one thread, to disk, nothing lost", ROWS)
