"""Programs that were never rebuilt, under `rectrace record --instrument` and `uftrace -P .`."""

import functools
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from bench.machine import RECTRACE, SCRATCH, Usage, Word
from bench.machine import environment, expect, rectrace_json, run, timed
from bench.rows import Failure, Row, Table, trial
from bench.workload import DUKTAPE, MODES, script

TIMES = 4
PYTHON = Path("/usr/bin/python3").resolve()
TRACE = SCRATCH / "plain.rtrace"
CACHE = SCRATCH / "cache"
SETTINGS: dict[str, Word] = {"XDG_CACHE_HOME": CACHE, "REC_OUTPUT": TRACE}


def instrumented(program: Path, *arguments: Word, **settings: str) -> Usage:
    """The program's own time, which includes its wait for the plans."""
    recorder: list[Word] = [RECTRACE, "record", "--instrument", program, "--"]
    return timed(program, *arguments, env=SETTINGS | settings, inside=recorder)


def plan() -> Any:
    (module,) = rectrace_json("info", TRACE)["instrumented"]
    return module


def calls_in_trace() -> dict[str, int]:
    return {span["name"]: span["calls"] for span in rectrace_json("report", TRACE)["spans"]}


@functools.cache
def calls() -> dict[str, int]:
    """Of one pass through the script. This also puts the plan into the cache."""
    instrumented(DUKTAPE.plain(), script(1))
    return calls_in_trace()


@functools.cache
def all_calls() -> dict[str, int]:
    calls()
    instrumented(DUKTAPE.plain(), script(TIMES))
    return calls_in_trace()


def share_of_functions() -> float:
    instrumented(DUKTAPE.plain(), script(1))
    return float(100 * plan()["traced"] / plan()["functions"])


def slowdown(mode: str) -> float:
    wanted = all_calls()

    def usage() -> Usage:
        return DUKTAPE.checked(instrumented(DUKTAPE.plain(), script(TIMES), **MODES[mode]), TIMES)

    ratio = DUKTAPE.slowdown(usage, TIMES)
    expect("functions with other counts", calls_in_trace().items() ^ wanted.items(), set())
    return ratio


@trial
def uftrace() -> tuple[float, int]:
    """Its slowdown and its calls. Where both trace a function, their counts must agree."""
    folder, ours = SCRATCH / "uftrace-plain.data", calls()
    shutil.rmtree(folder, ignore_errors=True)
    command = ["uftrace", "record", "-P", ".", "--no-libcall", "--no-event", "--buffer=4M"]
    ratio = DUKTAPE.slowdown(
        lambda: DUKTAPE.checked(timed(*command, "-d", folder, DUKTAPE.plain(), script(1)))
    )
    rows = re.findall(r"(?m)^ *(\d+) +(\S+)", run("uftrace", "report", "-d", folder, "-f", "call"))
    theirs = {name: int(count) for count, name in rows}
    # librec counts a compiler's clones as their function.
    cloned = set(re.findall(r"(?m)^(\w+)\.", run("nm", "-P", DUKTAPE.plain())))
    both = (ours.keys() & theirs.keys()) - cloned
    if len(both) < 50:
        raise Failure(f"uftrace traced only {len(both)} of the functions that librec did")
    expect(
        "functions that uftrace counts otherwise", {n for n in both if ours[n] != theirs[n]}, set()
    )
    return ratio, sum(theirs.values())


def start_of_python(cached: bool) -> float:
    if not cached:
        shutil.rmtree(CACHE, ignore_errors=True)
    added = instrumented(PYTHON, "-V").wall - timed(PYTHON, "-V").wall
    if plan()["traced"] < 1000:
        raise Failure(f"only {plan()['traced']} functions of {PYTHON} were traced")
    return added * 1e3


def pause_of_attach() -> float:
    loop = "import time\nprint(flush=True)\nwhile True: sum(range(1000)); time.sleep(0.001)"
    with subprocess.Popen([PYTHON, "-c", loop], stdout=subprocess.PIPE) as python:
        try:
            assert python.stdout
            python.stdout.readline()
            command = [str(RECTRACE), "attach", "--for", "100ms", str(python.pid)]
            said = subprocess.run(
                command, env=environment(SETTINGS), capture_output=True, text=True
            )
        finally:
            python.kill()
    found = re.search(r"stood still for ([\d.]+) (ms|us)", said.stderr)
    if said.returncode or not found or not rectrace_json("info", TRACE)["events"]:
        raise Failure(f"rectrace attach said: {said.stderr}")
    return float(found[1]) / (1000 if found[2] == "us" else 1)


def every_call(mode: str, title: str, target: float | None) -> Row:
    title = f"Duktape, every call, {title}"
    return Row(mode, title, "times", lambda: slowdown(mode), at_most=target, rounds=11)


TABLE = Table(
    "plain",
    "Programs that were not rebuilt",
    [
        Row("share", "Duktape's functions that are traced", "%", share_of_functions, rounds=1),
        Row("events", "Events", "M", lambda: 2 * sum(all_calls().values()) / 1e6, rounds=1),
        every_call("timed", "timed", 4.5),
        every_call("adaptive", "adaptive timing", 1.8),
        every_call("logical", "no clock", None),
        Row("uftrace", "Duktape under uftrace -P .", "times", lambda: uftrace()[0], rounds=3),
        Row(
            "uftrace-calls",
            "Calls that uftrace sees, over those that librec does",
            "times",
            lambda: uftrace()[1] / sum(calls().values()),
            rounds=1,
        ),
        Row("attach", "An attach stops Python for", "ms", pause_of_attach, at_most=50),
        Row(
            "planning",
            "Added to Python's start, with planning",
            "ms",
            lambda: start_of_python(False),
            at_most=1000,
        ),
        Row("cached", "The same with a kept plan", "ms", lambda: start_of_python(True), at_most=50),
    ],
    "peers",
)
