"""Trials of rectrace's commands."""

import json
from dataclasses import dataclass
from pathlib import Path

from bench.machine import RECTRACE, SCRATCH, Trace, Usage, Word, expect, program, run, timed
from bench.rows import Failure, trial
from bench.workload import DUKTAPE


@dataclass
class Work:
    count: int
    usage: Usage

    @property
    def millions(self) -> float:
        return self.count / self.usage.wall / 1e6


@trial
def report(times: int, mode: str = "timed") -> Work:
    trace = DUKTAPE.kept_trace(times, mode)
    usage = timed(RECTRACE, "report", "--json", trace.path)
    calls = sum(span["calls"] for span in json.loads(usage.output)["spans"])
    expect("enters and exits in the report", 2 * calls, trace.events)
    return Work(trace.events, usage)


@trial
def tree(mode: str = "timed") -> Work:
    trace = DUKTAPE.kept_trace(1, mode)
    usage = timed(RECTRACE, "tree", trace.path)
    expect("the tree counts every call", f"{trace.events // 2:,} calls" in usage.output, True)
    return Work(trace.events, usage)


def window(trace: Trace, start: float, length_ns: int) -> list[str]:
    """The flags for a window that begins at this fraction of the trace."""
    begin = int((trace.duration_ns or 0) * start)
    return [f"--from={begin}ns", f"--to={begin + length_ns}ns"]


def to_file(*command: Word) -> tuple[Usage, Path]:
    path = SCRATCH / "output"
    path.unlink(missing_ok=True)
    return timed(*command, inside=["sh", "-c", 'exec "$@" >"$0"', path]), path


def perfetto(trace: Path, events: int) -> Work:
    """Exports every event. Each is a packet, and a few more packets describe the tracks."""
    usage, path = to_file(RECTRACE, "export", "--format=perfetto", "--max-size=none", trace)
    packets = int(run("sh", "-c", '"$0" <"$1"', program("packets"), path))
    path.unlink()
    if not events <= packets <= events + 1000:
        raise Failure(f"the Perfetto export of {events} events has {packets} packets")
    return Work(events, usage)
