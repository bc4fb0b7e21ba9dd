"""The loop over a chunk's columns, in any number of parts, prints what the general walk does."""

import random
from pathlib import Path

import pytest
from faults import LOSSY, STALLABLE
from harness import as_json, info, record, rectrace

TRACE = Path("trace.rtrace")
# A selection that leaves nothing out, but has every event go the general way, in sequence.
GENERAL = "--depth=1000000"
COMMANDS = [("report", "--json"), ("tree", "--json"), ("export", "--format=folded")]
COMMANDS += [("tree", "--inverted", "--json")]
LISTINGS = [("tree", "--calls"), ("dump", "--thread=1")]


def printed(*arguments, jobs=""):
    result = rectrace(*arguments, env={"RECTRACE_JOBS": str(jobs)})
    return result.stdout, result.stderr


def check_all_ways(*flags):
    for command in COMMANDS:
        expected = printed(*command, *flags, GENERAL)
        assert len(expected[0]) > 500
        for jobs in 1, 2, 7, 256:
            assert printed(*command, *flags, jobs=jobs) == expected, (command, jobs)
    for command in LISTINGS:
        assert printed(*command, *flags) == printed(*command, *flags, GENERAL), command


@pytest.mark.parametrize("seed, clock", [(1, "logical"), (2, "auto")])
def test_threads_marks_unwinding_and_tasks(build, seed, clock):
    record(build("jumble.c"), seed, 3, 20000, env={"REC_CLOCK": clock})
    spans = as_json("report")["spans"]
    for figure in "unwound", "errors":
        assert sum(span[figure] for span in spans)
    check_all_ways()
    check_all_ways("--thread=1")


def test_spans_that_fail_on_both_sides_of_a_cut(build):
    record(build("jumble.c"), 3, 1, 60000, "errors")
    check_all_ways()


def test_a_window(build):
    record(build("jumble.c"), 4, 2, 20000, env={"REC_CLOCK": "logical"})
    check_all_ways("--from=5000", "--to=15000")


def test_gaps(build):
    record(build("jumble.c", *STALLABLE), 5, 2, 400000, env=LOSSY)
    assert info()["lost"]
    check_all_ways()


@pytest.mark.parametrize("seed", range(3))
def test_damage(build, seed):
    record(build("jumble.c"), seed, 2, 20000)
    data, rng = bytearray(TRACE.read_bytes()), random.Random(seed)
    for _ in range(1 + 2 * seed):
        data[rng.randrange(len(data) // 4, len(data) - 200)] ^= 0x55
    TRACE.write_bytes(data)
    assert "damaged" in printed("report")[1]
    check_all_ways()


def test_a_bad_number_of_jobs_is_named(build):
    record(build("jumble.c"), 1, 1, 1000)
    out, err = printed("report", jobs="many")
    assert out == printed("report")[0]
    assert "RECTRACE_JOBS is ignored: it must be a number from 1 to 256" in err
