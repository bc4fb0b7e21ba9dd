"""Builds and runs the benchmarks' programs, and checks their recordings."""

import functools
import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.rows import Failure

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("LIBREC_BUILD", ROOT / "build")).resolve()
RECTRACE = BUILD / "decode" / "rectrace"
PROGRAMS = ROOT / "bench" / "programs"
CACHE = BUILD / "bench"
LIBREC = (f"-I{ROOT}/include", f"-L{BUILD}/librec", "-lrec", f"-Wl,-rpath,{BUILD}/librec")

Word = str | int | Path
Settings = Mapping[str, Word]

# In the build folder, since /tmp is often memory and traces are to reach a disk.
CACHE.mkdir(parents=True, exist_ok=True)
_scratch = tempfile.TemporaryDirectory(prefix="run-", dir=CACHE)
SCRATCH = Path(_scratch.name)
USAGE = SCRATCH / "usage.json"


@dataclass
class Usage:
    """What a whole process took, in seconds and MiB, and what it printed."""

    wall: float
    cpu: float
    first_thread_cpu: float
    mib: float
    output: str


@dataclass
class Trace:
    path: Path
    events: int
    lost: int
    size: int
    duration_ns: int | None


def environment(settings: Settings) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("REC_")}
    return inherited | {name: str(value) for name, value in settings.items()}


def run(*command: Word, env: Settings = {}) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            env=environment(env),
            cwd=SCRATCH,
            capture_output=True,
            text=True,
        )
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode:
        raise Failure(f"`{' '.join(words)}` ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def link(name: str, *command: Word) -> Path:
    run(*command, "-O2", "-D_GNU_SOURCE", "-pthread", "-o", SCRATCH / name)
    return SCRATCH / name


@functools.cache
def program(name: str, *flags: str) -> Path:
    """Builds programs/NAME.c, once for each set of flags."""
    return link(f"{name}-{len(flags)}-{hash(flags):x}", "gcc", PROGRAMS / f"{name}.c", *flags)


def compiled(source: Path, compiler: str, *flags: Word) -> Path:
    """An object file that is kept between runs, for as long as its input stays the same."""
    command = (compiler, "-O2", *flags, source)
    inputs = repr(command) + run(compiler, "--version") + run(*command, "-E")
    result = CACHE / f"{source.stem}-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.o"
    if not result.exists():
        run(*command, "-c", "-o", SCRATCH / result.name)
        (SCRATCH / result.name).rename(result)
    return result


def timed(*command: Word, env: Settings = {}, inside: Sequence[Word] = ()) -> Usage:
    """Times a command. `inside` is a wrapper around it that is not to be timed."""
    output = run(*inside, program("stopwatch"), USAGE, *command, env=env)
    return Usage(**json.loads(USAGE.read_text()), output=output)


def rectrace_json(*arguments: Word) -> Any:
    return json.loads(run(RECTRACE, *arguments, "--json"))


def record(*command: Word, env: Settings = {}, name: str = "trace") -> tuple[Usage, Trace]:
    """Records with REC_FULL=wait, unless `env` says otherwise, and decodes every chunk."""
    path = SCRATCH / f"{name}.rtrace"
    path.unlink(missing_ok=True)
    usage = timed(*command, env={"REC_OUTPUT": path, "REC_FULL": "wait", **env})
    facts = rectrace_json("info", path)
    if facts["damaged"] or not facts["finished"]:
        raise Failure(f"the trace of {command[0]} is damaged or unfinished")
    size = path.stat().st_size
    return usage, Trace(path, facts["events"], facts["lost"], size, facts["duration_ns"])


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: found {found}, expected {wanted}")


def expect_whole(trace: Trace, events: int) -> None:
    expect("events decoded and lost", (trace.events, trace.lost), (events, 0))


def count_lines(path: Path) -> int:
    return int(run("wc", "-l", path).split()[0])


def describe() -> str:
    facts = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in facts if line.startswith("model name")]
    model = models[0] if models else os.uname().machine
    kernel = ".".join(os.uname().release.split(".")[:2])
    compiler = run("gcc", "-dumpfullversion").strip()
    cores = len(os.sched_getaffinity(0))
    return f"{model}, {cores} core{'s' * (cores > 1)}, Linux {kernel}, GCC {compiler}"
