"""What REC_SCHED adds to a recording of every function."""

import shutil
from collections.abc import Callable

from bench.machine import RECTRACE, SCRATCH, expect, expect_whole, rectrace_json
from bench.rows import Failure, Row, Table
from bench.tables.redis import rate_of
from bench.workload import DUKTAPE, MODES

TIMES = 2
REQUESTS = 320_000  # of each kind
CACHE = str(SCRATCH / "cache")
TRACE = SCRATCH / "sched.rtrace"


def added_percent(seconds: Callable[[str], float]) -> float:
    """Over the mean of a run without it just before, and one just after."""
    before, with_it, after = seconds("off"), seconds("on"), seconds("off")
    return 100 * (2 * with_it / (before + after) - 1)


def duktape(mode: str) -> float:
    def seconds(sched: str) -> float:
        usage, trace = DUKTAPE.recorded(f"sched-{mode}", TIMES, REC_SCHED=sched, **MODES[mode])
        expect_whole(trace, DUKTAPE.events(TIMES))
        return usage.wall

    return added_percent(seconds)


def redis(mode: str) -> float:
    server = shutil.which("redis-server")
    if not server:
        raise Failure("redis-server is not installed")

    def seconds(sched: str) -> float:
        flags = ["--instrument", "main", "--full", "wait", "-o", str(TRACE)]
        launch = [str(RECTRACE), "record", *flags, "--", str(server)]
        rate = rate_of(
            launch, MODES[mode] | {"XDG_CACHE_HOME": CACHE, "REC_SCHED": sched}, REQUESTS
        )
        rows = {row["name"]: row for row in rectrace_json("report", TRACE)["spans"]}
        found = rows["setCommand"]["calls"], "cpu_ns" in rows["setCommand"]
        expect("calls of SET, and whether they are split", found, (REQUESTS, sched == "on"))
        return 1 / rate

    return added_percent(seconds)


ROWS = [
    Row("duktape", "Duktape, every call timed", "%", lambda: duktape("timed"), at_most=5),
    Row("duktape-adaptive", "Duktape, adaptive", "%", lambda: duktape("adaptive"), at_most=5),
    Row("redis", "Redis, every call timed", "%", lambda: redis("timed"), at_most=5),
    Row("redis-adaptive", "Redis, adaptive", "%", lambda: redis("adaptive"), at_most=5),
]
TABLE = Table("sched", "Time that REC_SCHED adds to a recording", ROWS, "long")
