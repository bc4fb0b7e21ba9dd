"""Every function of Duktape traced with `rectrace cc gcc`, as whole-process time."""

from bench.duktape import checked, recorded, script, slowdown, tally, traced_program
from bench.duktape import untraced, whole
from bench.machine import Usage, expect, record, rectrace_json, timed
from bench.rows import Failure, Row, Table


def muted() -> Usage:
    """Every function that was not muted must have all of its calls."""
    usage, trace = recorded("muted", "gcc", 1, REC_MUTE="auto")
    expect("events lost", trace.lost, 0)
    full = rectrace_json("report", whole("auto")[1].path)["spans"]
    calls = {span["name"]: span["calls"] for span in full}
    for span in rectrace_json("report", trace.path)["spans"]:
        if not span["muted"]:
            expect(f"calls of {span['name']}", span["calls"], calls[span["name"]])
    return usage


def off() -> Usage:
    return checked(timed(traced_program("gcc"), script()), "gcc")


def lost_by_default(idle_seconds: int) -> float:
    """With only REC_OUTPUT set. The program waits in main() until its script arrives."""
    feed = f'{{ sleep {idle_seconds}; cat "$1"; }} | "$0" /dev/stdin'
    trace = record("sh", "-c", feed, traced_program("gcc"), script(), env={"REC_FULL": ""})[1]
    expect("events decoded plus lost", trace.events + trace.lost, tally("gcc")[1])
    return trace.lost


def bytes_each(clock: str) -> float:
    trace = whole(clock)[1]
    return trace.size / trace.events


def flusher_ns() -> float:
    usage, trace = whole("auto")
    if not usage.first_thread_cpu:
        raise Failure("this kernel has no /proc/PID/schedstat")
    return (usage.cpu - usage.first_thread_cpu) / trace.events * 1e9


ROWS = [
    Row("events", "Events", "M", lambda: tally("gcc")[1] / 1e6, rounds=1),
    Row("untraced", "Untraced", "ms", lambda: untraced("gcc").wall * 1e3),
    Row("timed", "Every call, timed", "times", lambda: slowdown(whole("auto")[0]), at_most=4.0),
    Row(
        "logical",
        "Every call, no clock",
        "times",
        lambda: slowdown(whole("logical")[0]),
        at_most=1.6,
    ),
    Row("muted", "REC_MUTE=auto", "times", lambda: slowdown(muted()), at_most=1.2),
    Row("off", "Built for tracing, recording off", "times", lambda: slowdown(off()), at_most=1.08),
    Row("bytes", "Trace, timed", "bytes/event", lambda: bytes_each("auto"), at_most=0.3),
    Row("logical-bytes", "Trace, no clock", "bytes/event", lambda: bytes_each("logical")),
    Row("flusher", "Flusher's processor time, timed", "ns/event", flusher_ns, at_most=5),
    Row(
        "lost",
        "Lost under REC_FULL=drop",
        "events",
        lambda: lost_by_default(0),
        at_most=0,
        rounds=3,
    ),
    Row(
        "lost-idle",
        "The same after an idle second",
        "events",
        lambda: lost_by_default(1),
        at_most=0,
        rounds=2,
    ),
]
TABLE = Table("duktape", "Every function of Duktape, over the untraced build", ROWS)
