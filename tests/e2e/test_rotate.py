"""REC_ROTATE."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from faults import after_mount, needs_root, unsanitized
from flying import Flight, numbers, wait_for
from harness import RECTRACE, dump, info, paths, record, rectrace

pytest_plugins = ["viewing"]
pytestmark = pytest.mark.sanitized

SIZE = 64 << 10
# About so many requests fill a file.
PER_FILE = 1100


@pytest.fixture
def program(build):
    return build("flight.c")


def rotated(stem="trace"):
    """Oldest first."""
    files = Path().glob(f"{stem}-rotated-*.rtrace")
    return sorted(map(str, files), key=lambda name: int(re.findall(r"\d+", name)[-1]))


def serve(program, count, rotate="64K,100", **settings):
    with Flight(program, ROTATE=rotate, **settings) as flight:
        wait_for(lambda: b"sleeper" in Path("trace.rtrace").read_bytes())
        flight.do(f"work {count}")
        assert flight.finish() == ""


def whole_tree(count):
    return {"idle": 1, "main": 1, "main;request": count, "main;request;query": count}


def alone(name):
    os.makedirs("elsewhere", exist_ok=True)
    return shutil.copy(name, "elsewhere/copy.rtrace")


@pytest.mark.parametrize("settings", [{}, {"CLOCK": "logical"}, {"TIMING": "adaptive"}])
def test_the_files_read_as_one_trace_however_they_are_named(program, settings):
    serve(program, 5000, **settings)
    files = [*rotated(), "trace.rtrace"]
    assert len(files) >= 4 and all(SIZE <= os.path.getsize(f) < SIZE * 1.25 for f in files[:-1])
    events = dump()
    assert [e["value"] for e in events if e.get("name") == "number"] == list(range(1, 5001))
    assert not any("earlier" in event.get("flags", ()) for event in events)
    assert paths() == paths(*files) == paths(*files[::-1], *files) == whole_tree(5000)
    found = info()
    assert found["all_traffic"] and found["finished"] and found["events"] == 4 * 5000 + 3
    assert [trace["files"] for trace in found["traces"]] == [files]
    assert rectrace("tree").stderr == ""


def test_each_file_reads_alone_with_its_names_and_open_spans(program):
    serve(program, 4000, LEVEL="debug")
    seen = []
    for number, name in enumerate([*rotated(), "trace.rtrace"], 1):
        events, found = dump(alone(name)), info(alone(name))
        seen += [event["value"] for event in events if event.get("name") == "number"]
        enters = {e["name"]: e for e in events if e["event"] == "span.enter"}
        for span in ["main", "idle"]:
            assert ("earlier" in enters[span].get("flags", ())) == (number > 1)
        assert f"only file {number} of a rotated trace" in found["extent"]
        assert not found["omissions"] and found["traces"][0]["level"] == "debug"
        assert "sleeper" in [thread["name"] for thread in found["traces"][0]["threads"]]
    assert seen == list(range(1, 4001))
    assert numbers(rotated()[1]) == numbers(alone(rotated()[1]))
    assert rectrace("info").stdout.count("debug") == 1


@pytest.mark.parametrize("count", [1, 3, None])
def test_only_the_newest_are_kept(program, count):
    serve(program, 14 * PER_FILE, f"64K,{count}" if count else "64K")
    assert len(os.listdir()) == (count or 10)
    found = numbers()
    assert 1 < found[0] and found == list(range(found[0], 14 * PER_FILE + 1))
    assert "rotated trace, its newest" in info()["extent"] and not info()["omissions"]
    assert set(paths()) == set(whole_tree(0))


def test_a_missing_file_is_named_and_the_rest_is_right(program):
    serve(program, 5000)
    gone = numbers("trace-rotated-2.rtrace")
    os.remove("trace-rotated-2.rtrace")
    assert numbers() == [number for number in range(1, 5001) if number not in set(gone)]
    assert [omission["cause"] for omission in info()["omissions"]] == ["files"]
    assert "lacks trace-rotated-2.rtrace" in rectrace("report").stderr
    assert not info()["all_traffic"]
    assert set(paths()) == set(whole_tree(0)) and paths()["main"] == 1


@pytest.mark.slow
@unsanitized
@pytest.mark.parametrize("step", ["link", "rename", "write"])
def test_a_kill_in_the_middle_of_a_rotation_loses_nothing(build, step):
    killer = build("faults/rotation_kill.c", "-shared", "-fPIC", link=())
    script = "".join(f"work {PER_FILE // 4}\n" for _ in range(40))
    done = record(
        build("flight.c"),
        env={"REC_ROTATE": "64K,100", "KILL_AT": step, "LD_PRELOAD": killer},
        input=script,
        status=-9,
    )
    found = numbers()
    assert found == list(range(1, len(found) + 1))
    assert len(found) >= max(map(int, done.stdout.split()))
    assert numbers(*Path().glob("*.rtrace")) == found
    rectrace("recover")
    assert not os.listdir(os.environ["REC_RING_DIR"])
    assert numbers() == found and not info()["omissions"]


def test_a_ring_whose_last_thread_is_in_an_earlier_file_is_recovered_for_the_next(program):
    with Flight(program, ROTATE="64K,100") as flight:
        flight.do("churn")
        served = flight.do(f"work {4 * PER_FILE}")
        wait_for(lambda: len(rotated()) > 1)
        flight.do("churn")
    assert paths() == {**whole_tree(served), "brief": 2}


@pytest.mark.slow
def test_readers_keep_up_with_a_program_that_rotates(program):
    with Flight(program, ROTATE="64K,1000") as flight:
        with open("followed", "w") as out:
            follower = subprocess.Popen([RECTRACE, "dump", "--json", "--follow"], stdout=out)
        wait_for(lambda: os.path.getsize("followed"))
        for _ in range(8):
            served = flight.do(f"work {PER_FILE}")
            assert paths() == whole_tree(served)
        flight.finish()
    assert follower.wait(60) == 0
    assert [json.loads(line) for line in open("followed") if "rec.wait" not in line] == dump()


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 100])
def test_view_goes_on_from_file_to_file(program, view, count):
    def shown():
        """The requests in the main thread's lane, whose cells have ten numbers each."""
        (lane,) = server.ask(
            "window", from_=0, to=server.indexed()["to"], pixels=4, lanes="0.1:1:2"
        )
        cells = lane["calls"][1:]
        return sum(count for row, count in zip(cells[::10], cells[5::10]) if row == 1)

    with Flight(program, ROTATE=f"64K,{count}") as flight:
        flight.do("work 100")
        flight.ctl("status")  # which empties the rings
        server = view()
        for _ in range(3):
            served = flight.do(f"work {PER_FILE}")
            flight.ctl("status")
            wait_for(lambda: shown() == paths()["main;request"])
        flight.finish()
    wait_for(lambda: not server.indexed()["live"])
    assert rotated() and shown() == paths()["main;request"] and numbers()[-1] == served


def test_several_flushers_share_the_files(program):
    with Flight(program, ROTATE="64K,3", FLUSHERS="3", RING="64K") as flight:
        flight.do("spin")
        flight.do(f"work {4 * PER_FILE}")
        assert flight.finish() == ""
    threads = {}
    for event in dump():
        if event.get("name") == "number":
            threads.setdefault(event["thread"], []).append(event["value"])
    assert threads and len(rotated()) == 2 and not info()["omissions"]
    assert all(found == list(range(found[0], found[-1] + 1)) for found in threads.values())


def test_snapshots_are_taken_beside_the_rotated_files(program):
    with Flight(program, ROTATE="64K,100", KEEP="1M", TRIGGER="request>1min") as flight:
        flight.do("work 3000")
        snapshot = flight.ctl("snapshot")["snapshot"]
        served = flight.do("work 100")
    assert numbers(snapshot) == list(range(1, 3001))
    assert len(rotated()) > 1 and paths() == whole_tree(served)
    rectrace("recover")
    assert paths() == paths(*Path().glob("*.rtrace")) == whole_tree(served)


@pytest.mark.slow
def test_a_restart_renames_a_finished_run_and_one_that_goes_on(program):
    serve(program, 4000)
    with Flight(program, ROTATE="64K,100") as first:
        assert not rotated()
        first.do("work 2000")
        wait_for(rotated)
        with Flight(program, ROTATE="64K,100") as second:
            first.do("work 3000")
            second.do("work 2500")
            assert first.finish() == "" and "is now" in second.finish()
    (aside,) = Path().glob("trace-unfinished-????????.rtrace")
    assert paths(aside) == whole_tree(5000) and paths() == whole_tree(2500)
    (finished,) = Path().glob("trace-finished-????????.rtrace")
    assert paths(finished) == whole_tree(4000)


def test_a_file_in_the_way_is_left_alone_and_the_disk_stays_bounded(program):
    Path("trace-rotated-1.rtrace").write_text("mine")
    with Flight(program, ROTATE="64K,2") as flight:
        flight.do("work 5000")
        assert "File exists" in flight.finish()
    assert Path("trace-rotated-1.rtrace").read_text() == "mine"
    assert os.path.getsize("trace.rtrace") < 3 * SIZE
    assert info()["events"] + info()["lost"] == 4 * 5000 + 3


@pytest.mark.slow
def test_names_larger_than_a_file_do_not_make_it_rotate_for_ever(build):
    record(build("many_names.c"), 40000, env={"REC_ROTATE": "64K,1000"})
    assert 2 < len(rotated()) < 12 and info()["events"] == 2 * 40000


def test_diff_finds_a_rotated_trace_the_same_as_a_plain_one(program):
    with Flight(program, OUTPUT="plain.rtrace") as flight:
        flight.do("work 3000")
        flight.finish()
    serve(program, 3000)
    assert rotated()
    rectrace("diff", "plain.rtrace", "trace.rtrace")


@needs_root
def test_a_full_disk_stops_the_writing_and_the_loss_is_told(program):
    os.mkdir("small")
    mounted = after_mount("-t", "tmpfs", "-o", "size=200K", "tmpfs", "small")
    script = f"{program}; unset REC_OUTPUT; {RECTRACE} info --json small/t.rtrace >info"
    settings = {"REC_ROTATE": "64K,100", "REC_OUTPUT": "small/t.rtrace"}
    done = record(*mounted, "sh", "-c", script, env=settings, input="work 9000\n")
    found = json.loads(Path("info").read_text())
    assert "No space left" in done.stderr and len(found["traces"][0]["files"]) > 1
    assert found["lost"] and found["events"] + found["lost"] == 4 * 9000 + 3


@needs_root
@unsanitized
def test_a_program_that_gives_up_its_privileges_rotates_in_its_own_folder(build):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, -1)
        settings = {"REC_ROTATE": "64K,2", "REC_OUTPUT": f"{folder}/t.rtrace"}
        assert record(build("faults/demoted.c"), env=settings).stderr == ""
        found = info(f"{folder}/t.rtrace")
        assert len(os.listdir(folder)) == 2 and not found["omissions"]
        assert found["events"] + found["traces"][0]["threads"][0]["not_kept"] == 2 * 30001


def test_a_pipe_and_bad_values_are_refused(program):
    os.mkfifo("pipe")
    said = "REC_ROTATE needs a file"
    assert said in record(program, env={"REC_ROTATE": "1M", "REC_OUTPUT": "pipe"}, input="").stderr
    assert said in rectrace("record", "--rotate", "1M", "-o", "pipe", "true", status=None).stderr
    for value in ["1K", "1M,0", "1M,", ",3", "1M,2,3", "1M,10001", "0", "none"]:
        done = rectrace("record", "--rotate", value, "true", status=2)
        assert "off, or a size from 64K" in done.stderr and "from 1 to 10000" in done.stderr
    said = rectrace("record", "--retain", "off", "true", status=2).stderr
    assert "all to keep everything, 0 to keep nothing" in said


def test_off_is_as_if_unset(program, monkeypatch):
    serve(program, 3000, rotate="off")
    assert paths() == whole_tree(3000)
    monkeypatch.setenv("REC_ROTATE", "64K")
    rectrace("record", "--rotate", "off", program, input="work 2000\n")
    assert os.listdir() == ["trace.rtrace"] and len(numbers()) == 2000
