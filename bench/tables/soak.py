"""Redis under load for 20 minutes, with stalls and hangs planted in it, and then killed.

Each minute has a BGSAVE, a change through `rectrace ctl` and two stalls. The run fails unless every
stall and hang gets a snapshot that explains it, and the trace ends with the last commands.
"""

import contextlib
import itertools
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from bench.machine import RECTRACE, SCRATCH, Word, environment, expect, rectrace_json, run
from bench.rows import Failure, Row, Table, trial
from bench.tables import redis

T = TypeVar("T")

MINUTES = 20
MINUTE = float(os.environ.get("SOAK_MINUTE", 60))  # in seconds; less is for trying this file
PATIENCE = 20  # seconds
KEYS = 1_000_000
MIB = 1 << 20
STALL_MS = 80

SLOW = f"call>{STALL_MS}ms,before=100ms,cooldown=200ms,max=1000"
HUNG = "call>2s,open,before=100ms,cooldown=200ms,max=1000"
SETTINGS = {"REC_TIMING": "adaptive", "REC_SCHED": "on", "REC_TRIGGER": f"{SLOW};{HUNG}"}
MODES = {
    "rotated": {"REC_ROTATE": "8M,4", "REC_KEEP": "16M"},
    "flight": {"REC_KEEP": "16M", "REC_RETAIN": "32M"},
}
# An action of `ctl`, its value, and what the status must then say.
CHANGES: list[tuple[str, str, Callable[[Any], object]]] = [
    ("mute", "auto", lambda status: status["mute_ns"] == 1000),
    ("mute", "off", lambda status: status["mute_ns"] == status["muted"] == 0),
    ("timing", "all", lambda status: status["timing"] == "all"),
    ("timing", "adaptive", lambda status: status["timing"] == "adaptive"),
    ("filter", "-sds*", lambda status: status["filter"] == "-sds*"),
    ("filter", "", lambda status: status["filter"] is None),
    ("trigger", f"{HUNG};{SLOW};serverCron>1min", lambda status: len(status["triggers"]) == 3),
    ("trigger", f"{SLOW};{HUNG}", lambda status: len(status["triggers"]) == 2),
]


@dataclass
class Plant:
    """A command that holds the server up, and what its explanation must say."""

    command: tuple[str, ...]
    cause: str
    function: str


SLEEP = Plant(("debug", "sleep", "0.3"), "sleeping", "debugCommand")
SCAN = Plant(("keys", "*:*:none"), "computing", "keysCommand")
SPIN = Plant(("eval", "while true do end", "0"), "computing", "evalGenericCommand")
HANG = Plant(("debug", "sleep", "3600"), "sleeping", "debugCommand")


@dataclass
class Footprint:
    memory_mib: float
    descriptors: int
    disk_mib: float
    rings_mib: float

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:.5g}" for name, value in vars(self).items())


@dataclass
class Outcome:
    footprints: list[Footprint] = field(default_factory=list)
    stalls: int = 0
    hangs: int = 0
    commands: int = 0
    lost: int = 0


def await_value(what: str, get: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if value := get():
            return value
        time.sleep(0.05)
    raise Failure(f"after {PATIENCE} s there is still no {what}")


def allocated_mib(paths: list[Path]) -> float:
    blocks = 0
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            blocks += path.stat().st_blocks
    return blocks * 512 / MIB


class Server:
    def __init__(self, stack: contextlib.ExitStack, mode: str) -> None:
        self.stack, self.port = stack, redis.free_port()
        self.folder = SCRATCH / f"soak-{mode}"
        self.folder.mkdir()
        self.rings = Path(stack.enter_context(TemporaryDirectory(dir="/dev/shm")))
        self.trace = self.folder / "redis.rtrace"
        self.timing = SETTINGS["REC_TIMING"]
        self.address = ("-h", "127.0.0.1", "-p", self.port)
        self.process = self.start(
            *(redis.server(True), "--bind", "127.0.0.1", "--port", self.port, "--save", ""),
            *("--enable-debug-command", "local", "--dbfilename", f"{mode}.rdb"),
            REC_OUTPUT=self.trace,
            REC_RING_DIR=self.rings,
            **SETTINGS,
            **MODES[mode],
        )
        redis.await_port(self.port, self.process)

    def start(self, *command: Word, **settings: Word) -> subprocess.Popen[bytes]:
        words, quiet = [str(word) for word in command], subprocess.DEVNULL
        errors = None if settings else quiet  # the clients complain of the kill
        process = subprocess.Popen(
            words, env=environment(settings), cwd=SCRATCH, stdout=quiet, stderr=errors
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def start_load(self) -> subprocess.Popen[bytes]:
        load = ("-t", "set,get,incr", "-r", 10_000, "-c", 8, "-l", "-q")
        return self.start("redis-benchmark", *self.address, *load)

    def ask(self, *command: Word) -> str:
        return run("redis-cli", *self.address, *command)

    def figure(self, name: str) -> str:
        return dict(line.partition(":")[::2] for line in self.ask("info").splitlines())[name]

    def save(self) -> None:
        self.ask("bgsave")
        await_value("end of BGSAVE", lambda: self.figure("rdb_bgsave_in_progress") == "0")
        expect("the status of BGSAVE", self.figure("rdb_last_bgsave_status"), "ok")

    def change(self, action: str, value: str, holds: Callable[[Any], object]) -> None:
        run(RECTRACE, "ctl", self.process.pid, action, value)
        if not holds(status := rectrace_json("ctl", self.process.pid)):
            raise Failure(f"after `{action} {value}` the status is {status}")
        self.timing = status["timing"]

    def snapshots(self) -> list[Path]:
        return sorted(self.folder.glob("redis-snapshot-*.rtrace"))

    def discard_snapshots(self) -> None:
        for snapshot in self.snapshots():
            snapshot.unlink()

    def waited_ns(self) -> int:
        """For a core, by the kernel's own count."""
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[1])

    def find(self, plant: Plant) -> dict[str, Any] | None:
        """What a snapshot says of the plant. Each is removed once it is read, as if shipped."""
        for snapshot in self.snapshots():
            answer = rectrace_json("slowest", snapshot, "call", "--explain", "--limit=1")
            snapshot.unlink()
            (call,), (group,) = answer["instances"], answer["groups"]
            if plant.function in answer["paths"][0]["path"] and call["total_ns"] > STALL_MS * 1e6:
                return {**group, "flags": call.get("flags", [])}
        return None

    def explain(self, plant: Plant, is_open: bool, waited_ns: int = 0) -> None:
        what = " ".join(plant.command)
        found: dict[str, Any] = await_value(f"snapshot of {what}", lambda: self.find(plant))
        print(f"  {what}: {found['verdict']}", flush=True)
        expect(f"whether {what} is open", "open" in found["flags"], is_open)
        # With every call timed, the probes or the flusher may really take more than the scan.
        if plant is SCAN and self.timing == "all" and found["cause"] == "probes":
            expect(f"the probes' place in {what}", plant.function in found["path"], True)
        elif plant is SCAN and found["cause"] == "runnable":
            if not 0.8 < found["time_ns"] / max(waited_ns, 1) < 1.2:
                raise Failure(f"the kernel says that {what} waited {waited_ns} ns for a core")
        else:
            expect(f"the cause of {what}", found["cause"], plant.cause)
            expect(f"the place of {what}", plant.function in found["path"], True)

    def stall(self, plant: Plant) -> None:
        self.discard_snapshots()
        before = self.waited_ns()
        self.ask(*plant.command)
        self.explain(plant, is_open=False, waited_ns=self.waited_ns() - before)

    def hang(self, plant: Plant) -> None:
        self.discard_snapshots()
        self.start("redis-cli", *self.address, *plant.command)
        self.explain(plant, is_open=True)

    def footprint(self) -> Footprint:
        process = Path(f"/proc/{self.process.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        traces = [path for path in self.folder.iterdir() if "snapshot" not in path.name]
        return Footprint(
            int(status["RssAnon"].split()[0]) / 1024,
            # The library's threads have a table of their own.
            sum(len(list(table.iterdir())) for table in process.glob("task/*/fd")),
            allocated_mib(traces),
            allocated_mib(list(self.rings.iterdir())),
        )


def ticks(step: float) -> Iterator[None]:
    began = time.monotonic()
    for number in itertools.count(1):
        time.sleep(max(0.0, began + number * step - time.monotonic()))
        yield


def end_spin(server: Server) -> None:
    await_value("end of the script", lambda: server.ask("script", "kill").strip() == "OK")


def check_ending(server: Server) -> int:
    """Reads the files as the kill left them. Return: the events that were lost."""
    stacks = rectrace_json("stacks", server.trace)["threads"]
    (main,) = [thread for thread in stacks if thread["pid"] == server.process.pid][:1]
    expect("the innermost span at the kill", main["spans"][0]["name"], HANG.function)
    calls = {row["name"]: row["calls"] for row in rectrace_json("report", server.trace)["spans"]}
    expect("calls of the last command that was answered", calls.get("lolwutCommand"), 1)
    run(RECTRACE, "recover", server.trace)
    facts = rectrace_json("info", server.trace)
    expect("events damaged", facts["damaged"], 0)
    expect("ring files after `recover`", list(server.rings.iterdir()), [])
    return int(facts["lost"])


@trial
def soak(mode: str) -> Outcome:
    outcome = Outcome()
    with contextlib.ExitStack() as stack:
        server = Server(stack, mode)
        server.ask("debug", "populate", KEYS)
        load, quarters = server.start_load(), ticks(MINUTE / 4)
        for minute, change in zip(range(MINUTES), itertools.cycle(CHANGES)):
            server.save()
            next(quarters)
            server.change(*change)
            for plant in SLEEP, SCAN:
                server.stall(plant)
                outcome.stalls += 1
                next(quarters)
            expect("the load's status", load.poll(), None)
            if minute == MINUTES // 2:
                load.kill()  # it would take Redis's answer BUSY for an error
                server.hang(SPIN)
                end_spin(server)
                outcome.hangs += 1
                load = server.start_load()
            next(quarters)
            outcome.footprints.append(server.footprint())
            print(f"  minute {minute + 1}: {outcome.footprints[-1]}", flush=True)
        outcome.commands = int(server.figure("total_commands_processed"))
        server.ask("lolwut")
        server.hang(HANG)
        outcome.hangs += 1
        server.process.kill()
        server.process.wait()
        outcome.lost = check_ending(server)
    return outcome


def peak(mode: str, name: str, half: int) -> float:
    footprints = soak(mode).footprints[half * MINUTES // 2 : (half + 1) * MINUTES // 2]
    most: float = max(getattr(footprint, name) for footprint in footprints)
    return most


def growth_kib(mode: str) -> float:
    footprints = soak(mode).footprints
    return 1024 * (footprints[-1].memory_mib - footprints[MINUTES // 2 - 1].memory_mib)


def table(mode: str, title: str) -> Table:
    def halves(name: str, what: str, unit: str) -> list[Row]:
        return [
            Row(
                f"{name}-early",
                f"{what}, most in minutes 1 to 10",
                unit,
                lambda: peak(mode, name, 0),
            ),
            Row(f"{name}-late", "The same in minutes 11 to 20", unit, lambda: peak(mode, name, 1)),
        ]

    rows = [
        Row("commands", "Commands served", "M", lambda: soak(mode).commands / 1e6),
        Row("stalls", "Caught and explained", "stalls", lambda: soak(mode).stalls),
        Row("hangs", "Caught and explained while open", "hangs", lambda: soak(mode).hangs),
        Row("lost", "Lost from what was kept", "events", lambda: soak(mode).lost),
        Row("memory", "The server's private memory", "MiB", lambda: peak(mode, "memory_mib", 1)),
        Row("growth", "Its growth in minutes 11 to 20", "KiB", lambda: growth_kib(mode)),
        *halves("rings_mib", "Ring files", "MiB"),
        *halves("disk_mib", "Traces on disk", "MiB"),
        *halves("descriptors", "Open in all threads", "descriptors"),
    ]
    return Table(f"soak-{mode}", title, [replace(row, rounds=1) for row in rows], flag="soak")


TABLES = [
    table("rotated", "Twenty minutes of Redis, with rotation"),
    table("flight", "Twenty minutes of Redis, in a flight recorder"),
]
