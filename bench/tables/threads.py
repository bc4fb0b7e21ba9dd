"""Spans shared between more and more threads."""

from bench.loops import TURNS, Loop, recorded, whole
from bench.machine import expect
from bench.rows import Row, Table


def lost_percent(threads: int) -> float:
    result, trace = recorded("spans", TURNS["auto"], threads, REC_FULL="drop")
    expect("events decoded plus lost", trace.events + trace.lost, result.events)
    return trace.lost / result.events * 100


def spans(clock: str, threads: int) -> Loop:
    return whole("spans", clock, threads, fewer=TURNS[clock] // TURNS["auto"] if threads > 2 else 1)


def gain(clock: str) -> float:
    return spans(clock, 2).millions / spans(clock, 1).millions


def rows_of(n: int) -> list[Row]:
    who = f"{n:,} thread{'s' * (n > 1)}"
    return [
        Row(f"{n}-timed", f"{who}, timed", "M events/s", lambda: spans("auto", n).millions),
        Row(f"{n}-logical", f"{who}, no clock", "M events/s", lambda: spans("logical", n).millions),
        Row(f"{n}-memory", f"{who}, timed, memory", "MiB", lambda: spans("auto", n).mib),
        Row(f"{n}-lost", f"{who}, timed, lost under REC_FULL=drop", "%", lambda: lost_percent(n)),
    ]


ROWS = [
    Row("gain", "Two threads over one, timed", "times", lambda: gain("auto"), at_least=1.2),
    Row("gain-logical", "Two threads over one, no clock", "times", lambda: gain("logical")),
    Row(
        "crowd",
        "64 threads over two, timed",
        "times",
        lambda: spans("auto", 64).millions / spans("auto", 2).millions,
        at_least=0.8,
    ),
    *(row for threads in (1, 2, 8, 64, 1000) for row in rows_of(threads)),
]
for row in ROWS:
    row.rounds = 3
TABLE = Table("threads", "All threads together, under REC_FULL=wait unless noted", ROWS, "long")
