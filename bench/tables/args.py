"""What `rectrace record --args` adds to a call."""

import functools
from pathlib import Path

from bench.machine import PROGRAMS, RECTRACE, SCRATCH, expect, program, rectrace_json, run
from bench.rows import Row, Table, trial

TURNS = 4_000_000
TRACE = SCRATCH / "args.rtrace"
WALL, PROCESSOR = 0, 1
INTEGERS = "empty:number:small"


@functools.cache
def rebuilt() -> Path:
    run(RECTRACE, "cc", "gcc", "-O2", "-g", PROGRAMS / "args.c", "-o", SCRATCH / "args")
    return SCRATCH / "args"


def per_call(output: str, turns: int) -> list[float]:
    return [float(seconds) * 1e9 / turns for seconds in output.split()]


@trial
def untraced() -> list[float]:
    return per_call(run(program("args"), TURNS), TURNS)


@trial
def recorded(args: str = "", condition: str = "", turns: int = TURNS) -> list[float]:
    """Every call must be in the trace, with a value that meets the condition."""
    flags = ["--args", args] if args else []
    output = run(RECTRACE, "record", *flags, "-o", TRACE, "--", rebuilt(), turns)
    rows = rectrace_json("report", TRACE, *(["--where", condition] if condition else []))["spans"]
    expect("calls", [row["calls"] for row in rows if row["name"] == "empty"], [turns])
    return per_call(output, turns)


def integers_in_events(clock: int) -> float:
    event = (recorded()[clock] - untraced()[clock]) / 2
    return (recorded(INTEGERS, "small>=0")[clock] - recorded()[clock]) / event


def string_ns() -> float:
    return recorded("empty:name", "name=a name", TURNS // 20)[WALL] - recorded()[WALL]


ROWS = [
    Row("integers", "Two integers", "events", lambda: integers_in_events(WALL), at_most=1),
    Row(
        "integers-cpu",
        "The same in the thread's processor time",
        "events",
        lambda: integers_in_events(PROCESSOR),
        at_most=1,
    ),
    Row("string", "A string", "ns", string_ns),
    Row(
        "unchosen",
        "A function that was not chosen, over the same without --args",
        "times",
        lambda: recorded("main")[PROCESSOR] / recorded()[PROCESSOR],
        at_most=1.05,
    ),
]
TABLE = Table("args", "Arguments", ROWS, "long")
