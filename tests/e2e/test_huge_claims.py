"""A small file that claims huge sizes costs little, and what is sound in it is still read."""

from pathlib import Path

import pytest
from forge import (
    EXIT,
    MARK,
    WORK,
    block,
    chunk,
    entry,
    header,
    limit_resources,
    log,
    mark,
    trace,
    uints,
)
from harness import rectrace, report
from reference import ENTERS_LOST, EXITS_LOST, GAP, UNWOUND

HUGE = 2**64 - 1
DEPTH_MAX, COLUMN_MAX, PART_MAX, SITE_MAX = 2**20, 4 << 20, 128 << 20, 2**22
READERS = ["info", "dump", "report", "tree", "tree --calls", "stacks", "slowest trace.rtrace work"]
READERS += [f"export --format {name} -o out" for name in ("folded", "perfetto", "pprof", "html")]


def threads(*arguments, count=1000, **fields):
    return b"".join(chunk(*arguments, thread=2 + i, **fields) for i in range(count))


def lost_enters(count):
    return [mark(GAP, count), mark(ENTERS_LOST, count)]


DAMAGED = {
    "head": header("Chunk", 2**32 - 1, 0),
    "body": header("Chunk", 0, 2**32 - 1),
    "largest block": header("Log", PART_MAX, PART_MAX),
    "text": block("Log", uints(1, HUGE), size=11),
    "log": log(b"x", size=HUGE),
    "largest logs": log(b"x", size=COLUMN_MAX) * 1000,
    "steps": threads(steps=2**62, codes_size=2**62),
    "column": threads(longs_size=HUGE),
    "stored": threads(longs_stored=HUGE, marks_stored=1),
    "largest columns": threads(
        deltas_size=COLUMN_MAX, longs_size=COLUMN_MAX, marks_size=COLUMN_MAX
    ),
    "largest marks": threads(marks_size=COLUMN_MAX),
    "repeat of nothing": threads((MARK,), [b"\x80\0"]),
    "repeat of text": threads((MARK,) * 2, [mark(24, values=b"\4\1x"), b"\x80\0"]),
    "repeat of fewer values": threads((MARK,) * 2, [mark(24, values=b"\0\1"), b"\xa0\0\0"]),
    "repeat of more values": threads((MARK,) * 2, [mark(24, values=b"\0\1" * 2), b"\x80\0"]),
    "palette": threads(palette=bytes(16)),
    "depth": threads(depth=HUGE),
    "largest depth": threads((), depth=DEPTH_MAX, kept=DEPTH_MAX),
    "largest depth after a break": threads((), flags=0, sequence=9, depth=DEPTH_MAX),
    "unwound": threads((MARK,), [mark(UNWOUND, 2**61)]),
    "enters lost": threads((MARK,) * 2, lost_enters(2**61), end=2**61),
    "most enters lost": threads((MARK,) * 2, lost_enters(DEPTH_MAX), end=DEPTH_MAX),
    "most enters lost, over and over": threads(
        (MARK,) * 3000,
        [*lost_enters(DEPTH_MAX), mark(EXITS_LOST, DEPTH_MAX)] * 1000,
        end=1000 * DEPTH_MAX,
        count=1,
    ),
    "site": log(entry("Site", id=HUGE, name=b"far")),
    "module": log(entry("Module", id=HUGE, path=b"far")),
}
SOUND = {
    "last site": log(entry("Site", id=SITE_MAX - 1, name=b"far")),
    "last module": log(entry("Module", id=2**20 - 1, path=b"far")),
    "thread": chunk((), thread=HUGE, tid=HUGE, ring=HUGE, first_id=HUGE, next_id=HUGE),
    "time": chunk((), thread=2, start=2**62 - 1, end=2**62 - 1),
    "site of a mark": chunk((MARK,), [mark(26, site=HUGE)], thread=2),
}


def notices(claim):
    Path("trace.rtrace").write_bytes(trace(chunk((WORK, EXIT)), claim))
    result = {
        command: rectrace(*command.split(), preexec_fn=limit_resources).stderr
        for command in READERS
    }
    assert report()["work"]["calls"] == 1
    return result


@pytest.mark.parametrize("claim", DAMAGED)
def test_an_impossible_size_is_skipped_with_a_notice(claim):
    for command, notice in notices(DAMAGED[claim]).items():
        assert "damaged" in notice or "cut short" in notice, command


@pytest.mark.parametrize("claim", SOUND)
def test_a_large_number_is_no_size(claim):
    assert "damaged" not in "".join(notices(SOUND[claim]).values())
