"""Two long checks, kept brief here. scripts/stress runs them at any length."""

import json
import os
import random
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from faults import NO_RSEQ, Running, counters, rings, threads_by_name
from harness import SANITIZER, record, rectrace

ROUNDS = int(os.environ.get("STRESS_ROUNDS", 12))
SECONDS = float(os.environ.get("STRESS_SECONDS", 2))
SEED = int(os.environ.get("STRESS_SEED", 1))

# As in victim.c.
THREADS = 4
COUNTER_STRIDE = 8
CALLS_IN_EPOCH = 500
EVENTS_IN_EPOCH = 4 * CALLS_IN_EPOCH + 2


def victims_calls(thread, events):
    """The calls by path that a thread's first `events` events begin."""
    calls = Counter({thread: min(events, 1)})
    for number, start in enumerate(range(1, events, EVENTS_IN_EPOCH)):
        inside = min(events - start - 1, 4 * CALLS_IN_EPOCH)
        epoch = f"{thread};epoch-{number}"
        calls.update({epoch: 1, f"{epoch};a": (inside + 3) // 4, f"{epoch};a;b": (inside + 2) // 4})
    return +calls


def read_victim():
    """Calls by path, and each thread's decoded and lost events."""
    done = rectrace("export", "--format", "folded", "--weight", "calls")
    for fault in ("damaged", "matched no", "without an exit", "clock jumped", "may be missing"):
        assert fault not in done.stderr
    lines = (line.rsplit(" ", 1) for line in done.stdout.splitlines())
    books = {name: (each["events"], each["lost"]) for name, each in threads_by_name().items()}
    return Counter({path: int(calls) for path, calls in lines}), books


def check_victim(calls, books, waits):
    expected = Counter()
    for index in range(THREADS):
        decoded, lost = books.get(f"t{index}", (0, 0))
        # The kill may come between an event and the store that counts it.
        assert 0 <= decoded + lost - counters()[index * COUNTER_STRIDE] <= 1, (index, books)
        assert not (waits and lost)
        expected += victims_calls(f"t{index}", decoded + lost)
    if waits:
        assert calls == expected
    else:
        assert all("(unknown)" in path for path in calls - expected)


def test_random_kills_lose_and_double_no_committed_record(build):
    victim = build("faults/victim.c")
    totals = Counter()
    for number in range(ROUNDS):
        dice = random.Random(f"{SEED}:{number}")
        env = {
            "REC_FULL": ("wait", "drop")[number % 2],
            "REC_RING": dice.choice(["64K", "64K", "128K", "1M"]),
            "REC_CLOCK": dice.choice(["auto", "auto", "monotonic", "logical"]),
            **dice.choice([{}, {}, {}, NO_RSEQ]),
        }
        with Running(victim, env=env) as program:
            time.sleep(0.05 * dice.random() ** 2)
            program.die()
        try:
            calls, books = read_victim()
            check_victim(calls, books, env["REC_FULL"] == "wait")
            rectrace("recover")
            assert not rings() and read_victim() == (calls, books)
        except AssertionError as error:
            for ring in rings():
                shutil.move(ring, ".")
            raise AssertionError(f"round {number}, {env}; see {Path.cwd()}") from error
        os.remove("trace.rtrace")
        totals.update(decoded=sum(each[0] for each in books.values()))
        totals.update(dropped=sum(each[1] for each in books.values()))
        if (number + 1) % 100 == 0 or number + 1 == ROUNDS:
            print(f"{number + 1} kills; events so far: {dict(totals)}", flush=True)
    assert totals["decoded"]


def read_json(command):
    return json.loads(rectrace(command, "--json", timeout=SECONDS + 120).stdout)


@pytest.mark.skipif("thread" in SANITIZER, reason="forked children record nothing under TSan")
def test_a_soak_balances_its_books_in_flat_memory_and_descriptors(build):
    soak = build("faults/soak.c")
    env = {"REC_RING": "128K", "MALLOC_ARENA_MAX": 1}
    done = record(soak, SECONDS, env=env, timeout=SECONDS + 120)
    assert done.stderr == ""

    workers, work, handled, children, child_work = counters()[:5]
    rows = read_json("report")["spans"]
    calls = {row["name"]: row["calls"] for row in rows}
    assert calls == {"worker": workers, "work": work, "handler": handled, "child": child_work}
    summary = read_json("info")
    assert summary["events"] == 2 * (workers + work + handled + child_work)
    assert (summary["lost"], len(summary["traces"]), rings()) == (0, children + 1, [])

    samples = [[int(word) for word in line.split()] for line in done.stdout.splitlines()]
    half = len(samples) // 2
    early, late = (
        [max(column) for column in zip(*part)] for part in (samples[:half], samples[half:])
    )
    print(f"\n{workers} threads, {children} forks, {handled} signals, {summary['events']} events")
    print(f"most resident KiB, mapped KiB, descriptors, ring files: {early}, then {late}")
    # The C library keeps up to four stacks, and the recorder may be reading a thread's name.
    assert late[0] <= early[0] + 1024 and late[1] <= early[1] + 32 * 1024
    assert late[2] <= early[2] + 1 and late[3] <= 2
