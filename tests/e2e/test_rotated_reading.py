"""What commands say of a trace whose beginning, middle or end is not there."""

from pathlib import Path

import forge
import pytest
from forge import EXIT, WORK, block, entry, uints
from harness import as_json, info, lines, rectrace, report
from terminal import on_terminal

EXITED, SNAPSHOT, ROTATED = 2, 5, 6
REMOVED = 43  # EIDRM
FIRING = 7


def frame(number, time):
    return uints(2 * 32, 0, number, time)


def chunk(start, codes=(), deltas=(), **fields):
    return forge.chunk(codes, deltas=deltas, start=start, end=start + sum(deltas), **fields)


def write(path, *blocks, ending=None, **process):
    """A timed trace. `ending` replaces the one that forge gives it."""
    data = forge.trace(*blocks, clock=1, **process)
    Path(path).write_bytes(data + block("Ending", **ending or dict(kind=EXITED)))


def write_file(number, *blocks, last=False):
    name = "trace.rtrace" if last else f"trace-rotated-{number}.rtrace"
    ending = dict(kind=EXITED if last else ROTATED, end_ns=9000)
    write(name, *blocks, ending=ending, file=number, keep=1 << 16, rotate_size=1 << 16)


def call(result):
    return result["total_ns"], result["flags"]


def test_a_span_counts_only_as_far_as_its_file_shows_it_open():
    write_file(1, chunk(100, (WORK, WORK, EXIT), (0, 10, 20), next_id=3, opened=frame(1, 100)))
    name = "trace-rotated-1.rtrace"
    assert call(as_json("slowest", name, "work")["instances"][0]) == (30, ["open"])
    assert call(as_json("tree", name, "--calls")["calls"][0]) == (30, ["open"])
    assert report(name)["work"]["total_ns"] == 30
    assert "30 ns" in rectrace("stacks", name, "--at", "5us").stdout


@pytest.mark.parametrize("missing_chunks", [1, 2])
def test_a_span_that_ends_in_a_missing_file_does_not_get_anothers_exit(missing_chunks):
    write_file(1, chunk(100, (WORK, WORK, EXIT), (0, 10, 20), next_id=3, opened=frame(1, 100)))
    state = dict(first_id=4, next_id=4, ordinal=5, depth=1, base=frame(3, 5000))
    write_file(
        3,
        chunk(5000, sequence=1 + missing_chunks, kept=1, **state),
        chunk(5000, (EXIT,), (50,), sequence=2 + missing_chunks, **state),
        last=True,
    )
    calls = as_json("tree", "--calls")["calls"]
    assert [call(calls[0]), call(calls[2])] == [(30, ["exit-lost"]), (50, ["earlier"])]


@pytest.mark.parametrize(
    "kind, process", [(EXITED, dict(file=7)), (EXITED, {}), (SNAPSHOT, {})], ids=str
)
def test_an_idle_thread_counts_over_the_same_stretch_as_a_busy_one(kind, process):
    state = dict(sequence=5, first_id=2, ordinal=1, depth=1, base=frame(1, 100))
    write(
        "trace.rtrace",
        chunk(100, kept=1, **state),
        chunk(8000, (EXIT,), (200,), thread=2, **state),
        ending=dict(kind=kind, end_ns=8200),
        keep=1 << 16,
        **process,
    )
    for flags in [(), ("--inverted",), ("--logical",), ("--from", "200ns")]:
        assert as_json("tree", *flags)["total_ns"] == 2 * 200
        assert "earlier" in lines("tree", *flags)[1]
    assert "earlier" not in lines("tree", "--from", "8100ns")[1]
    assert report()["work"]["total_ns"] == 2 * 200
    assert lines("report")[1].endswith("(1 open)  (1 earlier)")
    assert [each["total_ns"] for each in as_json("slowest", "work")["instances"]] == [8100] * 2
    assert as_json("tree", "--span", "1:1")["total_ns"] == 8100
    assert "Of its 8.10 us, the trace holds only the last 200 ns." in lines("tree", "--span", "2:1")


@pytest.mark.parametrize("error", [0, REMOVED])
def test_a_process_that_is_there_is_not_called_missing(error):
    images = [(2, 20), (3, 20), (4, 30)]
    children = [entry("Child", id=number, pid=pid, error=error) for number, pid in images]
    write("trace.rtrace", forge.log(*children), chunk(0, (WORK, EXIT), (1, 1)), run=9)
    write("trace.30-2.rtrace", id=5, pid=30, parent=4, run=9)
    (omission,) = info()["omissions"]
    assert omission["count"] == 2
    said = rectrace("tree").stderr
    assert said.count("process 20 and process 30 before exec") == 1
    assert ("warning" in said) == ("warning" in rectrace("recover").stderr) == (not error)


def test_rotated_files_without_their_newest_are_named():
    write_file(1, chunk(0, (WORK, EXIT), (1, 1)))
    assert "name trace-rotated-*.rtrace" in rectrace("tree", status=2).stderr
    assert "Record one" in rectrace("tree", "other.rtrace", status=2).stderr


def test_the_padding_of_a_title_is_no_argument():
    write("trace.rtrace", command=b"redis-rdb-bgsave *:6379" + bytes(40))
    assert info()["traces"][0]["command"] == ["redis-rdb-bgsave *:6379"]
    write("trace.rtrace", command=b"grep\0\0")
    assert info()["traces"][0]["command"] == ["grep", ""]


@pytest.mark.parametrize("command", [["report"], ["slowest", "work"], ["tree"]])
def test_a_terminal_is_told_once_that_it_is_not_all_traffic(command):
    write_file(2, chunk(0, (WORK, EXIT), (1, 1)), last=True)
    assert "\n".join(on_terminal(200, *command, with_errors=True)).count("all traffic") == 1
    assert "all traffic" in rectrace(*command).stderr


def test_slowest_takes_the_name_of_the_span_that_fired():
    fields = dict(thread=1, span=1, site=2, end_ns=2, trigger=b"work>1ns")
    firing = uints(FIRING) + forge.text(forge.structure("Firing", fields))
    ending = dict(kind=SNAPSHOT, trigger_thread=1, trigger_span=1)
    calls = chunk(0, (WORK, EXIT), (1, 1))
    write("s.rtrace", forge.log(firing), calls, ending=ending, keep=1 << 16)
    explain = "slowest", "--explain", "s.rtrace"
    assert lines(*explain) == lines(*explain, "work")
    write("s.rtrace", calls)
    assert "rectrace slowest --explain s.rtrace request" in rectrace(*explain, status=2).stderr
