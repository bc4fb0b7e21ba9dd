"""Builds and trials of the programs whose every function is traced."""

import functools
import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.machine import PROGRAMS, RECTRACE, ROOT, SCRATCH, Trace, Usage, Word
from bench.machine import compiled, expect, expect_whole, link, record, run, timed
from bench.rows import trial

SOURCES = ROOT / "bench" / "workloads"
MODES: dict[str, dict[str, str]] = {
    "timed": {},
    "adaptive": {"REC_TIMING": "adaptive"},
    "logical": {"REC_CLOCK": "logical"},
}


def tracing_flags(compiler: str) -> list[str]:
    return shlex.split(run(RECTRACE, "cc", "--print", compiler, "-c"))


@functools.cache
def script(times: int) -> Path:
    path = SCRATCH / f"work-{times}.js"
    path.write_text((SOURCES / "duktape" / "work.js").read_text() * times)
    return path


@dataclass(frozen=True)
class Workload:
    name: str
    sources: tuple[Path, ...]
    argument: Callable[[int], Word]  # that has it do its work so many times
    compiler: str = "gcc"

    def objects(self, *flags: str) -> list[Path]:
        flags = ("-I/usr/share/duktape", *flags)
        return [compiled(source, self.compiler, *flags) for source in self.sources]

    @functools.cache
    def plain_and_hooked(self) -> list[list[Path]]:
        with ThreadPoolExecutor() as pool:
            both: list[list[str]] = [[], tracing_flags(self.compiler)]
            return list(pool.map(lambda flags: self.objects(*flags), both))

    def linked(self, name: str, *command: Word) -> Path:
        return link(f"{self.name}-{self.compiler}-{name}", *command, "-lm")

    @functools.cache
    def plain(self) -> Path:
        return self.linked("plain", self.compiler, *self.plain_and_hooked()[0])

    @functools.cache
    def traced(self) -> Path:
        return self.linked("traced", RECTRACE, "cc", self.compiler, *self.plain_and_hooked()[1])

    @functools.cache
    def tally(self, times: int = 1) -> tuple[str, int]:
        """What it prints, and how often the hooks are called, found without a tracer."""
        hooks = compiled(PROGRAMS / "tally.c", "gcc")
        counting = self.linked("tally", self.compiler, *self.plain_and_hooked()[1], hooks)
        value, events = run(counting, self.argument(times)).split()
        return value, int(events)

    def events(self, times: int = 1) -> int:
        return self.tally(times)[1]

    def checked(self, usage: Usage, times: int = 1) -> Usage:
        expect(f"the output of {self.name}", usage.output.strip(), self.tally(times)[0])
        return usage

    def unrecorded(self, program: Path, times: int = 1) -> Usage:
        return self.checked(timed(program, self.argument(times)), times)

    def recorded(self, name: str, times: int, **settings: str) -> tuple[Usage, Trace]:
        """The caller must check the trace's count."""
        name = f"{self.name}-{name}-{times}"
        usage, trace = record(self.traced(), self.argument(times), env=settings, name=name)
        return self.checked(usage, times), trace

    @trial
    def whole(self, mode: str, times: int = 1) -> tuple[Usage, Trace]:
        usage, trace = self.recorded(mode, times, **MODES[mode])
        expect_whole(trace, self.events(times))
        return usage, trace

    @functools.cache
    def kept_trace(self, times: int, mode: str = "timed", name: str = "kept") -> Trace:
        """Recorded once for all rounds."""
        trace = self.recorded(f"{name}-{mode}", times, **MODES[mode])[1]
        expect_whole(trace, self.events(times))
        return trace

    def slowdown(self, usage: Callable[[], Usage], times: int = 1) -> float:
        """Over the mean of an untraced run just before and one just after."""
        before = self.unrecorded(self.plain(), times).wall
        return 2 * usage().wall / (before + self.unrecorded(self.plain(), times).wall)


DUKTAPE = Workload("duktape", (SOURCES / "duktape/engine.c", SOURCES / "duktape/host.c"), script)
JSON = Workload("json", (SOURCES / "json/main.cc",), int, "g++")
