"""rectrace on traces of a hundred million and of a billion events."""

import json

from bench.decoding import window
from bench.duktape import long_trace
from bench.machine import RECTRACE, expect, timed
from bench.rows import Row, Table

BILLION = 30  # times the script


def window_ms() -> float:
    trace = long_trace(BILLION)
    usage = timed(RECTRACE, "report", "--json", *window(trace, 0.5, 1_000_000), trace.path)
    times = {span["name"]: span["total_ns"] for span in json.loads(usage.output)["spans"]}
    expect("the time of main in the window", times.get("main"), 1_000_000)
    return usage.wall * 1e3


ROWS = [
    Row(
        "events",
        "The longest trace",
        "M events",
        lambda: long_trace(BILLION).events / 1e6,
        rounds=1,
    ),
    Row("window", "report on 1 ms in the middle of it", "ms", window_ms, at_most=100),
]
TABLE = Table("large", "Long Duktape traces", ROWS, flag="long")
