"""Every function of a real program traced with `rectrace cc`, as whole-process time."""

from collections.abc import Callable

from bench.machine import Usage, expect, expect_whole, record, rectrace_json
from bench.rows import Failure, Row, Table
from bench.workload import DUKTAPE, JSON, Workload, script

TIMES = 4
# A small cost takes many rounds to tell from noise.
MORE_ROUNDS = {"off": 4, "muted": 2}


def muted(work: Workload) -> Usage:
    """Every function that was not muted must have all of its calls."""
    usage, trace = work.recorded("muted", TIMES, REC_MUTE="auto")
    expect("events lost", trace.lost, 0)
    full = rectrace_json("report", "--full-names", work.kept_trace(TIMES).path)["spans"]
    calls = {span["name"]: span["calls"] for span in full}
    for span in rectrace_json("report", "--full-names", trace.path)["spans"]:
        if not span["muted"]:
            expect(f"calls of {span['name']}", span["calls"], calls[span["name"]])
    return usage


def lost_by_default(idle_seconds: int) -> float:
    """With only REC_OUTPUT set. The program waits in main() until its script arrives."""
    feed = f'{{ sleep {idle_seconds}; cat "$1"; }} | "$0" /dev/stdin'
    trace = record("sh", "-c", feed, DUKTAPE.traced(), script(1), env={"REC_FULL": ""})[1]
    expect("events decoded plus lost", trace.events + trace.lost, DUKTAPE.events())
    return trace.lost


def without_rseq() -> float:
    usage, trace = DUKTAPE.recorded("no-rseq", 1, GLIBC_TUNABLES="glibc.pthread.rseq=0")
    expect_whole(trace, DUKTAPE.events())
    return usage.wall / DUKTAPE.whole("timed")[0].wall


def rows_of(work: Workload, rounds: int, targets: dict[str, float]) -> list[Row]:
    def row(name: str, title: str, unit: str, measure: Callable[[], float]) -> Row:
        count = rounds * MORE_ROUNDS.get(name, 1)
        return Row(name, title, unit, measure, at_most=targets.get(name), rounds=count)

    def slowdown(name: str, title: str, usage: Callable[[], Usage]) -> Row:
        return row(name, title, "times", lambda: work.slowdown(usage, TIMES))

    def every_call(mode: str, title: str) -> Row:
        return slowdown(mode, f"Every call, {title}", lambda: work.whole(mode, TIMES)[0])

    def size(mode: str, title: str) -> Row:
        def measure() -> float:
            return work.whole(mode, TIMES)[1].size / work.events(TIMES)

        return row(f"{mode}-bytes", f"Trace, {title}", "bytes/event", measure)

    def flusher(mode: str, title: str) -> Row:
        def measure() -> float:
            usage, trace = work.whole(mode, TIMES)
            if not usage.first_thread_cpu:
                raise Failure("this kernel has no /proc/PID/schedstat")
            return (usage.cpu - usage.first_thread_cpu) / trace.events * 1e9

        return row(f"{mode}-flusher", f"Flusher's processor time, {title}", "ns/event", measure)

    modes = [("timed", "timed"), ("adaptive", "adaptive timing"), ("logical", "no clock")]
    return [
        Row("events", "Events", "M", lambda: work.events(TIMES) / 1e6, rounds=1),
        row("untraced", "Untraced", "ms", lambda: work.unrecorded(work.plain(), TIMES).wall * 1e3),
        *(every_call(*mode) for mode in modes),
        slowdown("muted", "REC_MUTE=auto", lambda: muted(work)),
        slowdown(
            "off", "Built for tracing, recording off", lambda: work.unrecorded(work.traced(), TIMES)
        ),
        *(kind(*mode) for kind in (size, flusher) for mode in modes),
    ]


TARGETS = {"timed": 4.3, "adaptive": 1.6, "logical": 1.6, "muted": 1.15, "off": 1.02}
TARGETS |= {"timed-bytes": 0.3, "adaptive-bytes": 0.05, "adaptive-flusher": 2.5}
LOSSES = [
    Row(name, title, "events", measure, at_most=0, rounds=3)
    for name, title, measure in (
        ("lost", "Lost under REC_FULL=drop", lambda: lost_by_default(0)),
        ("lost-idle", "The same after an idle second", lambda: lost_by_default(1)),
    )
]
NO_RSEQ = Row("no-rseq", "Timed without rseq, over with", "times", without_rseq, at_most=1.5)
TABLES = [
    Table(
        "duktape",
        "Every function of Duktape, over the untraced build",
        rows_of(DUKTAPE, 11, TARGETS) + [NO_RSEQ, *LOSSES],
    ),
    Table("json", "Every function of a C++ program", rows_of(JSON, 3, {}), flag="long"),
]
