"""What a restart keeps of earlier runs, under REC_ROTATE and REC_RETAIN."""

from pathlib import Path

import forge
import pytest
from flying import Flight, numbers
from harness import SANITIZER, info, paths, record, rectrace

forking = pytest.mark.skipif("thread" in SANITIZER, reason="children record nothing under TSan")
FINISHED = "trace-finished-????????.rtrace"
SIGNALED, ROTATED = 3, 6  # kinds of ending


@pytest.fixture
def program(build):
    return build("flight.c")


def files(pattern="*"):
    return sorted(Path().glob(pattern))


def size(pattern):
    return sum(path.stat().st_size for path in files(pattern))


def serve(program, count, *more, **settings):
    with Flight(program, **settings) as flight:
        flight.do(f"work {count}")
        for words in more:
            flight.ctl(words)
        assert flight.finish() == ""


@pytest.mark.parametrize(
    "settings", [{"ROTATE": "64K,20"}, {"RETAIN": "all"}, {"ROTATE": "64K,20", "RETAIN": "1M"}]
)
def test_a_finished_run_is_kept_and_reads_as_one(program, settings):
    serve(program, 3000, **settings)
    serve(program, 1, **settings)
    (kept,) = files(FINISHED)
    assert numbers(kept) == list(range(1, 3001)) and numbers() == [1]
    assert not files("*unfinished*") and not files("trace-rotated-*")


@forking
def test_record_keeps_the_children_too_and_tells_of_those_that_go(build):
    brood = [build("faults/brood.c"), "serve"]
    rectrace("record", *brood, input="fork\n" * 3)
    before = paths()
    said = rectrace("record", "--retain", "all", *brood, input="").stderr
    (kept,) = files(FINISHED)
    assert f"is now {kept}" in said and paths(kept) == before and len(files()) == 5
    record(*brood, env={"REC_RETAIN": "60K"}, input="")
    assert [(each["cause"], each["count"]) for each in info(kept)["omissions"]] == [("removed", 2)]


def test_the_oldest_finished_runs_go_first(program):
    for count in range(600, 606):
        serve(program, count, ROTATE="64K,2")
    kept = sorted(numbers(path)[-1] for path in files(FINISHED))
    assert 2 <= len(kept) < 5 and kept == list(range(605 - len(kept), 605))
    assert size("trace-finished-*") <= 128 << 10


def forge_crashes(lifetimes):
    """One after another, each of three files. Returns the last two files of each."""
    ends, now = [], 10**18
    for run, seconds in enumerate(lifetimes, 1):
        names = [
            f"trace-unfinished-{run:08x}{end}.rtrace" for end in ["-rotated-1", "-rotated-2", ""]
        ]
        for file, name in enumerate(names, 1):
            kind = SIGNALED if file == 3 else ROTATED
            ending = forge.block("Ending", kind=kind, end_ns=seconds * 10**9 * file // 3)
            Path(name).write_bytes(
                forge.trace(id=run, run=run, file=file, start_real_ns=now) + ending
            )
        ends.append(set(map(Path, names[1:])))
        now += (seconds + 1) * 10**9
    return ends


@pytest.mark.parametrize(
    ("settings", "most"), [({"ROTATE": "64K,1"}, 16 + 4), ({"RETAIN": "32K"}, 8)]
)
def test_a_crash_loop_keeps_the_crash_that_began_it(program, settings, most):
    shorter, longest, first, *loop = forge_crashes([5000, 9000, 600] + [1] * 50 + [2])
    serve(program, 1, **settings)
    kept = set(files("trace-unfinished-*"))
    assert longest | first | loop[-1] < kept and len(kept) == most
    assert not kept & shorter.union(*loop[:40])


def snapshots():
    return [path.name for path in files("*-snapshot-*")]


def test_the_newest_snapshot_stays_whatever_its_size_and_no_name_is_used_twice(program):
    settings = {"ROTATE": "64K,2", "KEEP": "1M"}
    for number in range(1, 5):
        serve(program, 4000, "snapshot", **settings)
        assert snapshots() == [f"trace-snapshot-{n}.rtrace" for n in (number - 1, number) if n]
    assert size("trace-snapshot-4.rtrace") > 128 << 10
    serve(program, 1, **settings)
    assert snapshots() == ["trace-snapshot-4.rtrace"]
    assert any(4000 in numbers(path) for path in files(FINISHED))
    serve(program, 1, RETAIN="100K")
    assert not snapshots() and files(FINISHED)


def test_snapshots_go_after_newer_ordinary_files(program):
    serve(program, 100, "snapshot", "snapshot", ROTATE="64K,2", KEEP="1M")
    oldest = info()["traces"][0]["pid"]
    for _ in range(3):
        serve(program, 2000, ROTATE="64K,2")
    assert len(snapshots()) == 2
    assert oldest not in [info(path)["traces"][0]["pid"] for path in files(FINISHED)]
