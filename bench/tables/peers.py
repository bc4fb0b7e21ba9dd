"""librec beside uftrace, LTTng-UST and XRay, each recording every call with its time."""

from collections.abc import Callable

from bench import tracers
from bench.decoding import Work, perfetto, report, to_file, tree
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
    key, work = name.lower(), tracers.workload("duktape", compiler)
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
            lambda: work.slowdown(lambda: work.checked(tracer("duktape").usage)),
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


def over_uftrace(name: str, title: str, work: Callable[[], Work]) -> Row:
    def measure() -> float:
        return work().millions / tracers.uftrace("duktape").decoding.millions

    return Row(name, f"{title}, over uftrace report", "times", measure, at_least=60)


def export_ratio() -> float:
    ours, theirs = tracers.librec("calls"), tracers.uftrace("calls")
    usage, path = to_file("uftrace", "dump", "--chrome", "-d", theirs.path)
    chrome = Work(int(run("grep", "-c", '"ph":"[BE]"', path)), usage)
    expect("events that uftrace exported", chrome.count, theirs.decoding.count)
    return perfetto(ours.path, ours.decoding.count).millions / chrome.millions


ROWS = [
    *(row for measure in zip(*(rows_of(*tracer) for tracer in TRACERS)) for row in measure),
    over_uftrace("report", "rectrace report", lambda: report(1)),
    over_uftrace("tree", "rectrace tree", tree),
    over_uftrace("adaptive-report", "rectrace report, adaptive", lambda: report(1, "adaptive")),
    over_uftrace("adaptive-tree", "rectrace tree, adaptive", lambda: tree("adaptive")),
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
