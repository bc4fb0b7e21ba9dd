"""`--locks` turns pthread locks into lock marks."""

import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from attaching import Target, attached, changed_code, wait_until
from faults import need
from harness import PROGRAMS, RECTRACE, as_json, dump, info, rectrace, run
from instrumenting import instrument, needs_instrumenting, plain
from test_attach import pytestmark as needs_attaching
from tracing import traced_case

pytestmark = needs_instrumenting
SCENES = "locks/scenes.c"


def locks():
    return {row["name"]: row for row in as_json("report").get("locks", [])}


def acquired():
    """By name, without the offsets of places."""
    counts = Counter()
    for name, row in locks().items():
        counts[re.sub(r"(taken in \S+)\+.*", r"\1", name)] += row["acquired"]
    return dict(counts)


def marks():
    return [event for event in dump() if event["event"].startswith("lock.")]


def steps(name):
    return " ".join(mark["event"][5:] for mark in marks() if mark["name"] == name)


def assert_balanced():
    """No thread lets go of a lock that it lacks, and no two hold one unless both read."""
    holds = {}
    for mark in marks():
        held = holds.setdefault(mark["address"], [])
        hold = mark["thread"], mark["mode"]
        if mark["event"] == "lock.acquire":
            assert all(by == hold[0] or mode == hold[1] == "shared" for by, mode in held), mark
            held.append(hold)
        elif mark["event"] == "lock.release":
            held.remove(hold)
    assert not any(holds.values())


def play(scene, flags="", program=None):
    program = program or plain(SCENES)
    done = instrument(f"--locks {flags}", program, scene)
    assert done.stdout == run(program, scene).stdout
    return done


@pytest.mark.parametrize("flags", ["", "--instrument all --libcalls"])
def test_every_variant_returns_what_it_did_and_marks_what_happened(flags):
    play("variants", flags)
    assert acquired() == {"mutex": 5, "recursive": 2, "rwlock": 7, "checked": 1, "standard": 1}
    assert_balanced()
    # A wait on a condition is no wait for the mutex.
    assert steps("mutex") == " ".join(["acquire release"] * 5)
    assert steps("checked") == "acquire wait give_up wait give_up release"
    assert not any(row["never_acquired"] for row in locks().values())


def test_a_dead_owner_keeps_nobody_out():
    assert play("owner_dies").stdout.split()[2::3] == ["130", "0", "131", "131"]
    assert (locks()["robust"]["acquired"], locks()["robust"]["never_released"]) == (2, 1)


def test_a_thread_that_is_cancelled_in_a_wait_takes_the_mutex_again():
    play("cancel")
    assert_balanced()
    assert acquired() == {"mutex": 3}


def test_names_follow_symbols_and_end_with_their_lock():
    said = play("names").stderr
    assert "has locks but no spans" in said and "warning" not in said
    names = acquired()
    members = [names.pop(f"many+{40 * i:#x}" if i else "many") for i in range(64)]
    assert members == [1] * 64
    assert names == {
        "many+...": 936,
        "table+0x10": 1,
        "taken in touch": 3,
        "taken in touch_elsewhere": 2,
    }


def test_a_stripped_program_names_places_by_offset():
    play("crowd", program=plain(SCENES, "-s"))
    assert all(re.fullmatch(r"taken in scenes\+0x\w+", name) for name in locks())
    assert [row["acquired"] for row in locks().values()] == [8000, 8000]


@pytest.mark.parametrize("flags", ["", "--instrument main --timing adaptive", "--keep 16M"])
def test_threads_that_contend_are_counted_exactly(flags):
    play("crowd", flags)
    assert acquired() == {"mutex": 8000, "rwlock": 8000}
    assert_balanced()


@pytest.mark.parametrize("build", ["gcc", "clang", "instrumented"])
def test_a_slow_call_names_the_mutex_and_its_holder(build):
    if build == "instrumented":
        play("blocked", "--instrument main")
    else:
        play("blocked", program=traced_case(build, SCENES))
    assert locks()["mutex"]["waits"] == 1
    assert locks()["mutex"]["holders"][0]["path"] in ("holder", ["holder"])
    explained = rectrace("slowest", "request", "--explain", "--limit", "1").stdout
    assert re.search(r"holder .*waiting for lock mutex, held there", explained)


def test_readers_do_not_block_each_other():
    play("readers")
    waits = {mark["mode"]: mark["t_ns"] for mark in marks() if mark["event"] == "lock.wait"}
    (written,) = [
        m["t_ns"] for m in marks() if (m["event"], m["mode"]) == ("lock.acquire", "exclusive")
    ]
    row = locks()["rwlock"]
    blamed = sum(holder["others_waited_ns"] for holder in row["holders"])
    assert row["waits"] == 2
    assert 20e6 <= blamed <= written - waits["exclusive"] < row["wait_ns"]


def test_hand_written_marks_name_a_lock_and_do_not_count_twice():
    play("by_hand", program=traced_case("gcc", SCENES))
    ((name, row),) = locks().items()
    assert (name, row["acquired"], row["waits"], row["never_released"]) == ("given", 10, 10, 0)
    assert sum(holder["holds"] for holder in row["holders"]) == 10


def test_a_forked_child_goes_on_with_its_parents_names():
    play("forks")
    assert acquired() == {"mutex": 2, "table+0x10": 1} and len(info()["traces"]) == 2


def test_a_name_that_another_process_left_in_a_lock_is_not_taken():
    play("shares")
    assert acquired() == {
        "table+0x10": 1,
        "mutex": 1,
        "recursive": 1,
        "taken in touch": 2,
        "taken in in_child": 1,
        "taken in shares": 1,
    }


def test_a_forked_child_does_not_start_recording_inside_its_allocator():
    assert instrument("--locks", plain("locks/allocator.c", "-fno-builtin")).stdout == "0\n"
    assert acquired()["heap_lock"] > 0 and len(info()["traces"]) == 1


def test_a_filter_chooses_locks_by_name():
    play("crowd", "--filter=-rwlock")
    assert acquired() == {"mutex": 8000}


def test_no_lock_shows_unless_asked_for():
    instrument("--instrument main", plain(SCENES), "crowd")
    assert marks() == []


@pytest.mark.parametrize("cc, level", [("gcc", "-O0"), ("clang", "-O2")])
def test_the_cxx_librarys_locks_are_named_for_their_users(cc, level):
    taken = int(
        instrument("--locks", plain("locks/standard.cc", level, "-std=c++17", cc=cc)).stdout
    )
    assert acquired() == {
        "queue_lock": taken,
        "shop::prices": 1,
        "taken in first_job": 1,
        "taken in second_job": 1,
    }
    assert_balanced()


class TestAttach:
    pytestmark = needs_attaching

    def test_locks_taken_before_it_are_left_out(self):
        with Target(plain(SCENES), "serves") as target:
            for _ in range(2):
                with attached(target.pid, "--locks"):
                    target.do("\n\n\n")
                assert steps("table+0x10") == " ".join(["acquire release"] * 3)
                assert steps("mutex") == "acquire release acquire release acquire"
                assert changed_code(target.pid) == set()
            assert target.finish() == (0, "")


PYTHON = """import queue, threading
results = queue.Queue()
threads = [threading.Thread(target=lambda: results.put(sum(range(300000)))) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print([results.get() for _ in threads])
"""


def counting():
    """A wrapper under which another tool counts the locks that are taken."""
    run("gcc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", PROGRAMS / "locks/counter.c", "-oc.so")
    Path("count").write_bytes(bytes(8))
    return ["sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:./c.so exec "$@"', "sh"]


def counted():
    return int.from_bytes(Path("count").read_bytes(), sys.byteorder)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["python", "xz", "gdb"])
def test_real_programs_keep_their_output_and_counts_agree(name):
    dice = random.Random(1)
    Path("text").write_text(" ".join(str(dice.randrange(999)) for _ in range(100000)))
    command = {
        "python": [sys.executable, "-c", PYTHON],
        "xz": ["xz", "-T2", "--block-size=32K", "-c", "text"],
        "gdb": ["gdb", "-nx", "-batch", "-ex", "info line touch", plain(SCENES)],
    }[name]
    need(command[0])
    assert instrument("--locks", *counting(), *command).stdout == run(*command).stdout
    counts = Counter(mark["event"] for mark in marks())
    # Workers that are not joined may run on after the recording has ended.
    late = 0 if name == "python" else 8
    assert 20 < counted() - late <= counts["lock.release"] <= counts["lock.acquire"] <= counted()
    if name == "python":
        assert_balanced()


@pytest.mark.slow
def test_redis_serves_and_counts_agree():
    need("redis-server")
    server = ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""]
    command = [str(RECTRACE), "record", "--locks", "--", *counting(), *server]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(Path("socket").exists)
            run("redis-benchmark", "-s", "socket", "-n", "2000", "-r", "999", "-t", "set,incr")
            assert run("redis-cli", "-s", "socket", "flushall", "async").stdout == "OK\n"
            run("redis-cli", "-s", "socket", "shutdown")
            assert process.wait(timeout=60) == 0
        finally:
            process.terminate()
    # Its threads are not joined either.
    assert 1000 < counted() - 8 <= sum(acquired().values()) <= counted()
    # It exits with the lock of its modules held, and perhaps a worker's.
    assert sum(row["never_released"] for row in locks().values()) <= 2
