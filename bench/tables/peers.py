"""librec beside uftrace, LTTng-UST and XRay, each recording every call with its time."""

from collections.abc import Callable

from bench import tracers
from bench.decoding import Work, perfetto, to_file, tree
from bench.duktape import checked, slowdown
from bench.loops import counter
from bench.machine import expect, run
from bench.rows import Row, Table

Tracer = Callable[[str], tracers.Recording]

TRACERS: list[tuple[str, str, Tracer, str]] = [
    ("librec", "rectrace report", tracers.librec, "gcc"),
    ("uftrace", "uftrace report", tracers.uftrace, "gcc"),
    ("LTTng", "babeltrace2, counting", tracers.lttng, "clang"),
    ("XRay", "llvm-xray account", tracers.xray, "clang"),
]


def rows_of(name: str, decoder: str, tracer: Tracer, compiler: str) -> list[Row]:
    key = name.lower()
    return [
        Row(f"{key}-event", f"Empty function: {name}", "ns/event", lambda: tracer("calls").loop_ns),
        Row(
            f"{key}-ratio",
            f"Empty function, over the bare counter read: {name}",
            "times",
            lambda: tracer("calls").loop_ns / counter().ns,
        ),
        Row(
            f"{key}-duktape",
            f"Duktape, over the untraced build: {name}",
            "times",
            lambda: slowdown(checked(tracer("duktape").usage, compiler), compiler),
        ),
        Row(
            f"{key}-bytes",
            f"Duktape trace: {name}",
            "bytes/event",
            lambda: tracer("duktape").bytes_each,
        ),
        Row(
            f"{key}-decode",
            f"Decoding it: {decoder}",
            "M events/s",
            lambda: tracer("duktape").decoding.millions,
        ),
    ]


def over_uftrace(millions: float) -> float:
    return millions / tracers.uftrace("duktape").decoding.millions


def export_ratio() -> float:
    ours, theirs = tracers.librec("calls"), tracers.uftrace("calls")
    usage, path = to_file("uftrace", "dump", "--chrome", "-d", theirs.path)
    chrome = Work(int(run("grep", "-c", '"ph":"[BE]"', path)), usage)
    expect("events that uftrace exported", chrome.count, theirs.decoding.count)
    return perfetto(ours.path, ours.decoding.count).millions / chrome.millions


ROWS = [
    *(row for measure in zip(*(rows_of(*tracer) for tracer in TRACERS)) for row in measure),
    Row(
        "report",
        "rectrace report, over uftrace report",
        "times",
        lambda: over_uftrace(tracers.librec("duktape").decoding.millions),
        at_least=40,
    ),
    Row(
        "tree",
        "rectrace tree, over uftrace report",
        "times",
        lambda: over_uftrace(tree().millions),
        at_least=40,
    ),
    Row(
        "perfetto",
        "Perfetto export of the empty function, over uftrace dump --chrome",
        "times",
        export_ratio,
        at_least=10,
    ),
]
for row in ROWS:
    row.rounds = 3
TABLE = Table("peers", "Beside other tracers: every call, timed, nothing lost", ROWS, "peers")
