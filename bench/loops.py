"""Trials of programs/loops.c."""

import json
from dataclasses import dataclass

from bench.machine import LIBREC, Trace, expect_whole, program, record, run
from bench.rows import trial

TURNS = {"auto": 10_000_000, "logical": 60_000_000}


@dataclass
class Loop:
    events: int
    wall: float
    cpu: float
    running_cpu: float  # without the stop
    mib: float = 0

    @property
    def ns(self) -> float:
        return self.wall / self.events * 1e9

    @property
    def millions(self) -> float:
        return self.events / self.wall / 1e6

    @property
    def cores(self) -> float:
        return self.cpu / self.wall


@trial
def unrecorded(loop: str, turns: int) -> Loop:
    return Loop(2 * turns, **json.loads(run(program("loops", *LIBREC), loop, turns, 1)))


def recorded(loop: str, turns: int, threads: int = 1, **settings: str) -> tuple[Loop, Trace]:
    """Shares the turns between the threads. The caller must check the trace's count."""
    usage, trace = record(program("loops", *LIBREC), loop, turns // threads, threads, env=settings)
    return Loop(2 * turns, **json.loads(usage.output), mib=usage.mib), trace


@trial
def whole(loop: str, clock: str, threads: int = 1, fewer: int = 1) -> Loop:
    result, trace = recorded(loop, TURNS[clock] // fewer, threads, REC_CLOCK=clock)
    expect_whole(trace, result.events)
    return result


def counter() -> Loop:
    return unrecorded("counter", TURNS["auto"])


def timed_spans() -> Loop:
    return whole("spans", "auto")
