"""Every command that reads a trace, on files that are not one, or not all of one."""

import random
from pathlib import Path

import pytest
from harness import info, record, rectrace

pytestmark = pytest.mark.sanitized

READERS = ["info", "dump", "tree", "report", "stacks", "export --format folded"]
VERSION_AT = 8


@pytest.mark.parametrize("command", READERS)
def test_each_kind_of_bad_file_has_its_own_error(build, command):
    record(build("compiler.c"))
    good = Path("trace.rtrace").read_bytes()
    Path("empty").touch()
    Path("foreign").write_text("Some other kind of file.\n")
    Path("newer").write_bytes(good[:VERSION_AT] + b"\x63" + good[VERSION_AT + 1 :])
    Path("stub").write_bytes(good[:40])
    for name, advice in {
        "missing": "rectrace record",
        "empty": "is empty",
        "foreign": "not a librec trace",
        "newer": "version 99",
        "stub": "cut short",
    }.items():
        result = rectrace(*command.split(), name, status=2)
        assert result.stdout == "" and name in result.stderr and advice in result.stderr


def test_a_cut_trace_gives_its_whole_chunks(build):
    rounds = [word for i in range(8) for word in ("work", f"+round{i}", "-", "flush")]
    sizes = [word.replace("flush", "flush $wc<trace.rtrace>>sizes") for word in rounds]
    record(build("control.c"), *" ".join(sizes).split(), env={"REC_CLOCK": "logical"})
    whole, lines = Path("trace.rtrace").read_bytes(), rectrace("dump").stdout
    ends = [int(line.split()[2]) for line in Path("sizes").read_text().splitlines()]
    for size in ends + random.Random(1).sample(range(ends[0], len(whole)), 12):
        Path("cut").write_bytes(whole[:size])
        result, facts = rectrace("dump", "cut"), info("cut")
        flushed = 4 * sum(end <= size for end in ends)
        assert flushed <= facts["events"] <= flushed + 4 and not facts["finished"]
        assert result.stdout.splitlines()[:flushed] == lines.splitlines()[:flushed]
        assert result.stderr != ""
