"""What `rectrace record --locks` adds to a lock that is free."""

from bench.machine import RECTRACE, SCRATCH, expect, program, rectrace_json, run
from bench.rows import Row, Table

TURNS = 2_000_000
TRACE = SCRATCH / "locks.rtrace"


def added_ns(kind: str) -> float:
    command = (program("locks"), kind, str(TURNS))
    before = float(run(*command))
    recorded = float(run(RECTRACE, "record", "--locks", "-o", TRACE, "--", *command))
    rows = rectrace_json("report", TRACE)["locks"]
    expect("locks taken", {row["name"]: row["acquired"] for row in rows}, {kind: TURNS})
    return recorded - (before + float(run(*command))) / 2


ROWS = [
    Row("mutex", "Added to a lock and unlock", "ns", lambda: added_ns("mutex"), at_most=40),
    Row("rwlock", "The same for a reader", "ns", lambda: added_ns("rwlock"), at_most=40),
]
TABLE = Table("locks", "Locks", ROWS, "long")
