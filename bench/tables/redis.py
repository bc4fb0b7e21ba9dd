"""Redis under redis-benchmark on loopback, with every function in a flight recorder."""

import csv
import functools
import hashlib
import shutil
import socket
import subprocess
import time
from pathlib import Path

from bench.machine import BUILD, CACHE, RECTRACE, ROOT, SCRATCH, Settings
from bench.machine import environment, expect, rectrace_json, run
from bench.rows import Failure, Row, Table, trial
from bench.workload import MODES, tracing_flags

REQUESTS = 1_600_000  # of each kind
PIPELINE = 16
TRACE = SCRATCH / "redis.rtrace"


@functools.cache
def server(traced: bool) -> Path:
    """Kept between runs, for as long as what `rectrace cc` puts into it stays the same."""
    source = Path(run(ROOT / "scripts" / "redis-source").strip())
    compiler = f"{RECTRACE} cc gcc" if traced else "gcc"
    inputs = (run("gcc", "--version") + (source / "src" / "version.h").read_text()).encode()
    if traced:
        inputs += repr(tracing_flags("gcc")).encode()
        inputs += (BUILD / "librec" / "librec-hooks.a").read_bytes()
    result = CACHE / f"redis-{hashlib.sha256(inputs).hexdigest()[:16]}"
    if not result.exists():
        copy = shutil.copytree(source, SCRATCH / result.name) / "src"
        run("make", "-C", copy, "-j2", f"CC={compiler}", "MALLOC=libc", "redis-server")
        (copy / "redis-server").rename(result)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_port(port: int, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with socket.socket() as client:
            if not client.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.01)
    raise Failure(f"redis-server ended with {process.returncode}")


def requests_a_second(traced: bool, settings: Settings = {}) -> float:
    return rate_of([str(server(traced))], settings)


def rate_of(launch: list[str], settings: Settings, requests: int = REQUESTS) -> float:
    port = free_port()
    command = [*launch, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    load = ("-t", "set,get", "-n", requests, "-P", PIPELINE, "--csv")
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=environment(settings), cwd=SCRATCH, stdout=quiet, stderr=quiet
    ) as process:
        try:
            await_port(port, process)
            table = run("redis-benchmark", "-h", "127.0.0.1", "-p", port, *load)
        finally:
            process.terminate()
    rates = [float(row["rps"]) for row in csv.DictReader(table.splitlines())]
    return len(rates) / sum(1 / rate for rate in rates)


@trial
def untraced() -> float:
    return requests_a_second(False)


def kept_percent(mode: str) -> float:
    """The store is large enough for the whole run, so that every request can be counted."""
    TRACE.unlink(missing_ok=True)
    before = requests_a_second(False)
    flight = {"REC_OUTPUT": str(TRACE), "REC_KEEP": "256M", "REC_FULL": "wait"}
    rate = requests_a_second(True, flight | MODES[mode])
    after = requests_a_second(False)
    report = rectrace_json("report", TRACE)
    calls = {span["name"]: span["calls"] for span in report["spans"]}
    found = calls.get("setCommand"), calls.get("getCommand"), report["lost"]
    expect("calls of SET and GET, and events lost", found, (REQUESTS, REQUESTS, 0))
    return 200 * rate / (before + after)


ROWS = [
    Row("untraced", "Untraced", "M requests/s", lambda: untraced() / 1e6, rounds=1),
    Row(
        "adaptive",
        "Throughput kept, adaptive timing",
        "%",
        lambda: kept_percent("adaptive"),
        at_least=75,
    ),
    Row("timed", "Throughput kept, every call timed", "%", lambda: kept_percent("timed"), rounds=3),
]
TABLE = Table("redis", "Every function of Redis, in a flight recorder", ROWS, flag="long")
