"""Flight mode: how much history it keeps, and whether wraps and snapshots hold a probe up."""

import json
import re

from bench.machine import LIBREC, RECTRACE, SCRATCH, Trace, expect, program, record
from bench.machine import rectrace_json, run
from bench.rows import Failure, Row, Table, trial
from bench.workload import DUKTAPE

TIMES = 12  # the script: more than fits
TURNS = 30_000_000


def expect_newest(trace: Trace, emitted: int) -> None:
    """The older events are gone, but the ids of the newest tell how many there were."""
    ids = re.findall(r" id=(\d+)", run(RECTRACE, "dump", "--last=1000", trace.path))
    expect(
        "the last span's id, and events lost", (max(map(int, ids)), trace.lost), (emitted // 2, 0)
    )


def millions_kept() -> float:
    trace = DUKTAPE.recorded("flight", TIMES, REC_KEEP="64M")[1]
    expect_newest(trace, DUKTAPE.events(TIMES))
    return trace.events / 1e6


@trial
def turn_ns(loop: str) -> dict[str, float]:
    command = (program("tails", *LIBREC), loop, TURNS)
    if loop == "bare":
        return dict(json.loads(run(*command)))
    usage, trace = record(*command, env={"REC_KEEP": "256K"}, name="tails")
    expect_newest(trace, 2 * TURNS)
    snapshots = list(SCRATCH.glob("tails-snapshot-*"))
    if not snapshots or trace.events > TURNS:
        raise Failure("the flight recorder took no snapshot, or did not wrap")
    for path in snapshots:
        expect("events damaged in a snapshot", rectrace_json("info", path)["damaged"], 0)
        path.unlink()
    return dict(json.loads(usage.output))


def latency(key: str, loop: str, title: str) -> Row:
    target = 150 if (loop, key) == ("spans", "p99.9") else None
    return Row(f"{loop}-{key}", f"{title}, {key}", "ns", lambda: turn_ns(loop)[key], target)


ROWS = [
    Row("kept", "Duktape events in 64 MiB", "M", millions_kept, at_least=100, rounds=1),
    *(
        latency(key, loop, title)
        for key in ("p50", "p99.9", "p99.99", "max")
        for loop, title in (
            ("spans", "A span and a read of the counter"),
            ("bare", "The read alone"),
        )
    ),
]
TABLE = Table("flight", "Flight mode", ROWS, flag="long")
