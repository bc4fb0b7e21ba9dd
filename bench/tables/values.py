"""Attributes, log messages, and spans that are filtered out or not sampled."""

from bench.loops import TURNS, recorded, whole
from bench.machine import RECTRACE, expect, expect_whole, run
from bench.rows import Row, Table

FEWER = 4  # since these are counted in the text of a dump
ONE_IN = 10_000


def in_events(loop: str, line: str, events_each: int) -> float:
    """What a mark costs, as a multiple of a timed event."""
    turns = TURNS["auto"] // FEWER
    event_ns = whole("spans", "auto", fewer=FEWER).ns
    result, trace = recorded(loop, turns)
    expect_whole(trace, turns * events_each)
    marks = run("sh", "-c", '"$0" dump "$1" | grep -cF "$2"', RECTRACE, trace.path, line)
    expect(f"{loop} decoded", int(marks), turns)
    return result.wall * 1e9 / turns / event_ns - events_each


def span_ns(kept: int, **settings: str) -> float:
    result, trace = recorded("spans", TURNS["logical"], 1, **settings)
    expect_whole(trace, 2 * kept)
    return 2 * result.ns


ROWS = [
    Row(
        "attribute",
        "Integer attribute",
        "events",
        lambda: in_events("attributes", " span.attr ", 2),
        at_most=1,
        rounds=3,
    ),
    Row(
        "log",
        "Log message with two values",
        "events",
        lambda: in_events("logs", " log ", 0),
        at_most=2,
        rounds=3,
    ),
    Row("filtered", "Filtered span", "ns", lambda: span_ns(0, REC_FILTER="-work"), at_most=2),
    Row(
        "unsampled",
        f"Span, with one in {ONE_IN:,} sampled",
        "ns",
        lambda: span_ns(TURNS["logical"] // ONE_IN, REC_SAMPLE=str(ONE_IN)),
        at_most=2,
    ),
]
TABLE = Table("values", "Values, filters and sampling", ROWS)
