"""Builds and trials of the Duktape workload."""

import functools
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.machine import PROGRAMS, RECTRACE, ROOT, SCRATCH, Trace, Usage
from bench.machine import compiled, expect, expect_whole, link, record, run, timed
from bench.rows import trial

SOURCES = ROOT / "bench" / "workloads" / "duktape"


def objects(compiler: str, *flags: str) -> list[Path]:
    return [
        compiled(SOURCES / name, compiler, "-I/usr/share/duktape", *flags)
        for name in ("engine.c", "host.c")
    ]


def tracing_flags(compiler: str) -> list[str]:
    return shlex.split(run(RECTRACE, "cc", "--print", compiler, "-c"))


@functools.cache
def _plain_and_hooked(compiler: str) -> list[list[Path]]:
    with ThreadPoolExecutor() as pool:
        both: list[list[str]] = [[], tracing_flags(compiler)]
        return list(pool.map(lambda flags: objects(compiler, *flags), both))


def hooked_objects(compiler: str) -> list[Path]:
    return _plain_and_hooked(compiler)[1]


@functools.cache
def plain_program(compiler: str) -> Path:
    return link(f"duktape-{compiler}", compiler, *_plain_and_hooked(compiler)[0], "-lm")


@functools.cache
def traced_program(compiler: str) -> Path:
    name = f"duktape-{compiler}-traced"
    return link(name, RECTRACE, "cc", compiler, *hooked_objects(compiler), "-lm")


@functools.cache
def script(times: int = 1) -> Path:
    path = SCRATCH / f"work-{times}.js"
    path.write_text((SOURCES / "work.js").read_text() * times)
    return path


@functools.cache
def tally(compiler: str, times: int = 1) -> tuple[str, int]:
    """What the script prints, and how often the hooks are called, found without a tracer."""
    counting = link("tally", compiler, *hooked_objects(compiler), PROGRAMS / "tally.c", "-lm")
    value, events = run(counting, script(times)).split()
    return value, int(events)


def checked(usage: Usage, compiler: str, times: int = 1) -> Usage:
    expect("the script's value", usage.output.strip(), tally(compiler, times)[0])
    return usage


@trial
def untraced(compiler: str) -> Usage:
    return checked(timed(plain_program(compiler), script()), compiler)


def recorded(name: str, compiler: str, times: int, **settings: str) -> tuple[Usage, Trace]:
    """The caller must check the trace's count."""
    usage, trace = record(traced_program(compiler), script(times), env=settings, name=name)
    return checked(usage, compiler, times), trace


@trial
def whole(clock: str, compiler: str = "gcc") -> tuple[Usage, Trace]:
    usage, trace = recorded(f"duktape-{compiler}-{clock}", compiler, 1, REC_CLOCK=clock)
    expect_whole(trace, tally(compiler)[1])
    return usage, trace


@functools.cache
def long_trace(times: int, name: str = "long") -> Trace:
    """A timed trace of the script repeated, recorded once for all rounds."""
    trace = recorded(f"{name}-{times}", "gcc", times)[1]
    expect_whole(trace, tally("gcc", times)[1])
    return trace


def slowdown(usage: Usage, compiler: str = "gcc") -> float:
    return usage.wall / untraced(compiler).wall
