"""A dead process's rings, and files that are cut, damaged or no traces at all."""

import itertools
import os
import random
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest
from faults import TINY_RING, Running, alone, rings, traces, unsanitized, warnings
from forge import WORK, chunk, trace, uints
from harness import RECTRACE, dump, info, paths, record, rectrace, run
from tracing import compile_traced

KILLED = -signal.SIGKILL
TREE = {"main": 1, "main;work": 1000, "once": 1, "blocked": 1}
READERS = ["tree", "report", "stacks", "dump", "export --format folded"]


@pytest.fixture
def death(build):
    return build("faults/death.c")


@pytest.fixture
def killed(death):
    record(death, "end", "kill", 1000, status=KILLED)


def fingerprint():
    files = [Path("trace.rtrace"), *rings()]
    with open(files[1], "rb") as ring:
        return files[0].read_bytes(), ring.read(8 << 20), files[1].stat().st_mtime_ns


def test_every_command_reads_the_rings_leaves_them_alone_and_says_to_recover(killed):
    before = fingerprint()
    outputs = {command: rectrace(*command.split()) for command in READERS}
    assert fingerprint() == before
    assert "recovered" in rectrace("recover").stderr and not rings()
    for command, done in outputs.items():
        assert "rectrace recover" in done.stderr
        again = rectrace(*command.split())
        assert again.stdout == done.stdout and "recover" not in again.stderr


def test_recover_may_be_repeated(killed):
    rectrace("recover")
    events = dump()
    assert "whole already" in rectrace("recover").stderr
    assert dump() == events and paths() == TREE


@unsanitized
def test_recover_may_be_killed_at_any_byte(build, death):
    cut = build("faults/cut_write.c", "-shared", "-fPIC", link=[])
    record(death, "end", "kill", 1000, status=KILLED)
    for limit in itertools.count(1, 29):
        if not rectrace(
            "recover", env={"LD_PRELOAD": cut, "CUT_AFTER": limit}, status=None
        ).returncode:
            break
        assert paths() == TREE and "damaged" not in warnings()
    assert limit > 1 and paths() == TREE and not rings()


def test_recover_leaves_a_running_process_alone(death):
    with Running(death, "serve", 500) as program:
        assert "still recording" in rectrace("recover").stderr
        program.step()
        assert program.finish() == ""
    assert paths() == TREE


def test_recovering_a_copy_leaves_the_rings_to_the_original(killed):
    copy = alone("trace.rtrace")
    rectrace("recover", copy)
    assert len(rings()) == 1 and paths(copy) == paths() == TREE


def test_a_copy_made_too_early_counts_what_it_lacks(death):
    with Running(death, "serve", 20_000, env={**TINY_RING, "REC_CLOCK": "logical"}) as program:
        copy = alone("trace.rtrace")
        program.step()
        program.die()
    summary = info(copy)
    assert summary["lost"] and summary["events"] + summary["lost"] >= 80_004
    assert "lost" in warnings(copy)


def test_a_trace_without_its_rings_names_them_and_what_may_be_missing(killed):
    (ring,) = rings()
    ring.unlink()
    text = warnings()
    assert str(ring) in text and socket.gethostname() in text and "100 ms" in text
    assert str(ring) in rectrace("recover", status=None).stderr


def test_rings_can_lie_beside_the_trace(death):
    Path("volume").mkdir()
    env = {"REC_OUTPUT": "volume/trace.rtrace", "REC_RING_DIR": "."}
    record(death, "end", "kill", 1000, env=env, status=KILLED)
    assert len(traces("volume/*.rings")) == 1 and not rings()
    # As when a container's volume is read from the host.
    os.rename("volume", "elsewhere")
    assert paths("elsewhere/trace.rtrace") == TREE
    rectrace("recover", "elsewhere/trace.rtrace")
    assert os.listdir("elsewhere") == ["trace.rtrace"]
    assert paths("elsewhere/trace.rtrace") == TREE


def test_dump_last_shows_the_final_events(death):
    record(death, "end", "kill", 1000, status=KILLED)
    # Each event may have a wait after it, which counts.
    last = [(event["event"], event["name"], event["id"]) for event in dump("--last", 6)]
    assert len(last) <= 6 and last[-3:] == [
        ("span.exit", "work", 1000),
        ("span.enter", "work", 1001),
        ("span.exit", "work", 1001),
    ]


def test_kill_restart_recover_and_copy_keeps_the_tree_with_files_and_lines():
    source = Path(__file__).parents[1] / "programs" / "faults" / "held.c"
    program = compile_traced("gcc", "-O0", source, output="program")
    record(program, status=KILLED)
    before = rectrace("tree", "--source").stdout
    assert re.search(r"begin.*held\.c:\d+", before)
    record(program, status=KILLED)
    (aside,) = traces("trace-*")
    rectrace("recover", aside)
    copy = alone(aside)
    for path in (program, aside, *rings()):
        os.remove(path)
    after = rectrace("tree", "--source", copy)
    assert after.stdout == before and "recover" not in after.stderr


def test_an_exit_that_waited_for_a_callee_survives_a_kill():
    source = Path(__file__).parents[1] / "programs" / "faults" / "held.c"
    record(compile_traced("gcc", "-O0", source, output="program"), status=KILLED)
    assert paths() == {"main": 1, "main;begin": 1, "main;begin;held": 1, "main;later": 1}


@pytest.fixture
def whole(build):
    """The bytes of a trace with many chunks."""
    env = {**TINY_RING, "REC_CLOCK": "logical"}
    record(build("faults/flood.c"), "flood", 1, 5000, env=env)
    return Path("trace.rtrace").read_bytes()


@pytest.mark.sanitized
@pytest.mark.parametrize("stride", [61, pytest.param(5, marks=pytest.mark.slow)])
def test_a_trace_cut_at_any_byte_gives_every_whole_chunk(whole, stride):
    found = 0
    for size in [
        *range(1, len(whole), stride),
        len(whole) - 1,
    ]:
        Path("cut.rtrace").write_bytes(whole[:size])
        done = rectrace(
            "export", "--format", "folded", "--weight", "calls", "cut.rtrace", status=None
        )
        if done.returncode:
            assert done.returncode == 2 and not found and "cut short" in done.stderr, size
            continue
        offset = int(re.search(r"offset (\d+)", done.stderr)[1])
        calls = sum(int(line.split()[-1]) for line in done.stdout.splitlines())
        assert offset <= size and calls >= found
        found = calls
    assert found == 25_001


@pytest.mark.sanitized
def test_a_damaged_chunk_costs_only_itself(whole):
    dice = random.Random(1)
    # Chunks end, and names come between them, wherever the flusher happened to look.
    starts = [match.start() for match in re.finditer(b"\xb7RBK", whole)]
    chunks = [(start, end) for start, end in zip(starts, starts[1:]) if whole[start + 4] == 3]
    targets = []
    for (start, end), (following, _) in zip(chunks[1:], chunks[2:]):
        # Only a key chunk can do without the head before it: see the next test.
        body = start + 28 + int.from_bytes(whole[start + 8 : start + 12], "little")
        targets.append((start, range(start if whole[following + 28] & 1 else body, end)))
    for start, places in dice.choices([each for each in targets if each[1]], k=20):
        damaged = bytearray(whole)
        damaged[dice.choice(places)] ^= 1 << dice.randrange(8)
        Path("trace.rtrace").write_bytes(damaged)
        assert int(re.search(r"offset (\d+)", warnings())[1]) == start
        summary = info()
        assert summary["events"] + summary["damaged"] == 50_002 and summary["damaged"] <= 16_384
        assert set(paths()) <= {"t0", "t0;a", "t0;a;b", "t0;a;b;c", "t0;a;c", "t0;d"}


@pytest.mark.parametrize("key, parent", [(True, "work"), (False, "(unknown)")])
def test_after_a_damaged_head_only_a_key_chunk_knows_the_open_spans(key, parent):
    frame = uints(2 * 32, 0, 1, 1)
    inside = dict(depth=1, kept=1, first_id=2, next_id=3, ordinal=1, start=1, end=3)
    first = chunk((WORK,), opened=frame)
    second = bytearray(chunk(sequence=2, base=frame, **inside))
    second[30] ^= 1
    inside.update(first_id=3, next_id=4, ordinal=3, start=3, end=5)
    third = chunk(sequence=3, flags=int(key), base=frame if key else b"", **inside)
    Path("trace.rtrace").write_bytes(trace(first, second, third))
    assert {path: calls for path, calls in paths().items() if ";" in path} == {f"{parent};work": 1}
    assert info()["damaged"] == 2


def test_five_kinds_of_nothing_get_five_messages_with_the_next_step(build, whole):
    Path("empty").write_bytes(b"")
    shutil.copy(RECTRACE, "foreign")
    Path("newer").write_bytes(whole[:8] + b"\x7f" + whole[9:])
    record(build("faults/flood.c"), "flood", 0, 0, env={"REC_OUTPUT": "plain"})
    record(build("faults/flood.c"), "flood", 1, 1, env={"REC_OUTPUT": "hid", "REC_FILTER": "-*"})
    for name, status, cause, step in [
        ("empty", 2, "is empty", "rectrace record"),
        ("foreign", 2, "not a librec trace", "Name the .rtrace file"),
        ("newer", 2, "newer than", "Upgrade"),
        ("plain", 0, "nothing instrumented", "rectrace cc"),
        ("hid", 0, "filtered out", "widen the filter"),
    ]:
        message = run(RECTRACE, "tree", name, status=status).stderr
        assert cause in message and step in message
