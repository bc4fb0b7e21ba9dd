"""rectrace on traces of a hundred million and of a billion events."""

import json

from bench.decoding import Work, perfetto, report, window
from bench.machine import RECTRACE, expect, timed
from bench.rows import Row, Table, trial
from bench.workload import DUKTAPE

# Times the script.
HUNDRED_MILLION, BILLION = 3, 30


def window_ms() -> float:
    trace = DUKTAPE.kept_trace(BILLION)
    usage = timed(RECTRACE, "report", "--json", *window(trace, 0.5, 1_000_000), trace.path)
    times = {span["name"]: span["total_ns"] for span in json.loads(usage.output)["spans"]}
    expect("the time of main in the window", times.get("main"), 1_000_000)
    return usage.wall * 1e3


@trial
def diff() -> Work:
    traces = [
        DUKTAPE.kept_trace(HUNDRED_MILLION),
        DUKTAPE.kept_trace(HUNDRED_MILLION, name="again"),
    ]
    usage = timed(RECTRACE, "diff", "--json", *(trace.path for trace in traces))
    expect("calls that agree", json.loads(usage.output)["calls"], traces[0].events // 2)
    return Work(sum(trace.events for trace in traces), usage)


@trial
def export() -> Work:
    return perfetto(DUKTAPE.kept_trace(1).path, DUKTAPE.kept_trace(1).events)


ROWS = [
    Row(
        "events",
        "The longest trace",
        "M events",
        lambda: DUKTAPE.kept_trace(BILLION).events / 1e6,
        rounds=1,
    ),
    Row(
        "report",
        "report on all of it",
        "M events/s",
        lambda: report(BILLION).millions,
        at_least=60,
        rounds=1,
    ),
    Row(
        "report-memory",
        "report, memory",
        "MiB",
        lambda: report(BILLION).usage.mib,
        at_most=100,
        rounds=1,
    ),
    Row("window", "report on 1 ms in the middle of it", "ms", window_ms, at_most=100),
    Row(
        "diff", "diff of two traces, counting both", "M events/s", lambda: diff().millions, rounds=3
    ),
    Row(
        "diff-ratio",
        "diff, over the rate of report",
        "times",
        lambda: diff().millions / report(HUNDRED_MILLION).millions,
        at_least=0.5,
        rounds=3,
    ),
    Row("diff-memory", "diff, memory", "MiB", lambda: diff().usage.mib, at_most=200, rounds=3),
    Row(
        "perfetto",
        "Perfetto export of every event, to a file",
        "M events/s",
        lambda: export().millions,
        rounds=3,
    ),
    Row(
        "perfetto-memory",
        "Perfetto export, memory",
        "MiB",
        lambda: export().usage.mib,
        at_most=200,
        rounds=3,
    ),
]
TABLE = Table("large", "Long Duktape traces", ROWS, flag="long")
