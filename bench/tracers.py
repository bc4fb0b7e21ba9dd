"""Trials of librec and of other tracers, on the same two programs."""

import functools
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from bench.decoding import Work
from bench.machine import PROGRAMS, RECTRACE, ROOT, SCRATCH, Usage, Word
from bench.machine import compiled, expect, expect_whole, link, record, timed
from bench.rows import Failure, trial
from bench.workload import DUKTAPE, Workload

PEERS = ROOT / "bench" / "peers"
CALLS = 2_000_000
XRAY = ("-fxray-instrument", "-fxray-instruction-threshold=1")
NAMESPACES = ("unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--kill-child")


@functools.cache
def workload(name: str, compiler: str) -> Workload:
    calls = Workload("calls", (PROGRAMS / "calls.c",), lambda times: times * CALLS)
    return replace(DUKTAPE if name == "duktape" else calls, compiler=compiler)


def events_of(work: Workload) -> int:
    return work.events() if work.name == "duktape" else 2 * CALLS + 2


@dataclass
class Recording:
    usage: Usage
    path: Path
    decoding: Work

    @property
    def bytes_each(self) -> float:
        files = self.path.rglob("*") if self.path.is_dir() else [self.path]
        return sum(file.stat().st_size for file in files) / self.decoding.count

    @property
    def loop_ns(self) -> float:
        return float(self.usage.output) / (2 * CALLS) * 1e9


def folder_for(tracer: str, work: Workload) -> Path:
    path = SCRATCH / f"{tracer}-{work.name}.data"
    shutil.rmtree(path, ignore_errors=True)
    return path


@functools.cache
def program(tracer: str, work: Workload) -> Path:
    name = f"{tracer}-{work.name}"
    if tracer == "librec":
        return work.traced()
    if tracer == "xray":
        start = compiled(PEERS / "xray.c", "clang")
        return link(name, "clang++", *XRAY, *work.objects(*XRAY), start)
    hooks: Word = PEERS / "uftrace.c" if tracer == "uftrace" else "-llttng-ust-cyg-profile-fast"
    return link(name, work.compiler, *work.plain_and_hooked()[1], hooks, "-lm")


def counted(tracer: str, work: Workload, decoding: Usage, events: int) -> Work:
    expect(f"events that {tracer} recorded of {work.name}", events, events_of(work))
    return Work(events, decoding)


def total(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text, re.MULTILINE)))


@trial
def librec(name: str) -> Recording:
    work = workload(name, "gcc")
    usage, trace = record(program("librec", work), work.argument(1), name=name)
    expect_whole(trace, events_of(work))
    decoding = timed(RECTRACE, "report", "--json", trace.path)
    calls = total(r'"calls": ?(\d+)', decoding.output)
    return Recording(usage, trace.path, counted("librec", work, decoding, 2 * calls))


@trial
def uftrace(name: str) -> Recording:
    work = workload(name, "gcc")
    path = folder_for("uftrace", work)
    tuning = ("--no-libcall", "--no-event", "--buffer=4M")
    usage = timed(
        "uftrace", "record", "-d", path, *tuning, program("uftrace", work), work.argument(1)
    )
    decoding = timed("uftrace", "report", "-d", path, "--output-fields=call")
    calls = total(r"^ *(\d+) ", decoding.output)
    return Recording(usage, path, counted("uftrace", work, decoding, 2 * calls))


@trial
def lttng(name: str) -> Recording:
    work = workload(name, "clang")
    path = folder_for("lttng", work)
    session: list[Word] = [*NAMESPACES, PEERS / "lttng.sh", path]
    usage = timed(program("lttng", work), work.argument(1), inside=session)
    decoding = timed("babeltrace2", path, "--component=sink.utils.counter", "--params=step=+0")
    events = total(r"(\d+) Event messages", decoding.output)
    return Recording(usage, path, counted("LTTng", work, decoding, events))


@trial
def xray(name: str) -> Recording:
    work = workload(name, "clang")
    path = folder_for("xray", work)
    path.mkdir()
    settings = {"XRAY_OPTIONS": f"xray_logfile_base={path}/"}
    usage = timed(program("xray", work), work.argument(1), env=settings)
    log = next(path.iterdir(), None)
    if not log:
        raise Failure("XRay wrote no log")
    decoding = timed("llvm-xray", "account", "--format=csv", "--deduce-sibling-calls", log)
    calls = total(r"^\d+,(\d+),", decoding.output)
    return Recording(usage, path, counted("XRay", work, decoding, 2 * calls))
