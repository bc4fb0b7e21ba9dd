"""rectrace on the Duktape trace."""

from bench.decoding import Work, report, to_file, tree, window
from bench.machine import RECTRACE, count_lines
from bench.rows import Row, Table
from bench.workload import DUKTAPE


def lines(*command: str) -> float:
    """Of the first eighth of the trace, which is a quarter of a gigabyte as text."""
    trace = DUKTAPE.kept_trace(1)
    flags = window(trace, 0, (trace.duration_ns or 0) // 8)
    usage, path = to_file(RECTRACE, *command, *flags, trace.path)
    return Work(count_lines(path), usage).millions


ROWS = [
    Row("report", "report", "M events/s", lambda: report(1).millions, at_least=60),
    Row("report-memory", "report, memory", "MiB", lambda: report(1).usage.mib, at_most=100),
    Row("tree", "tree", "M events/s", lambda: tree().millions, rounds=3),
    Row("adaptive", "report, adaptive trace", "M events/s", lambda: report(1, "adaptive").millions),
    Row("dump", "dump, to a file", "M lines/s", lambda: lines("dump"), at_least=20, rounds=3),
    Row(
        "calls",
        "tree --calls, to a file",
        "M lines/s",
        lambda: lines("tree", "--calls"),
        at_least=20,
        rounds=3,
    ),
]
TABLE = Table("decode", "Decoding the Duktape trace", ROWS)
