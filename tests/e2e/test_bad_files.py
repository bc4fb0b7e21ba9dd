"""Every command that reads a trace, on files that are not one, or not all of one."""

import random
import subprocess
from pathlib import Path

import pytest
from harness import RECTRACE, info, record, rectrace, run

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


@pytest.mark.parametrize("command", ["report", "dump", "slowest {} main", "export --format chrome"])
def test_a_dash_reads_standard_input(build, command):
    record(build("compiler.c"), env={"REC_CLOCK": "logical"})
    words = (command if "{}" in command else command + " {}").format("-").split()
    words += ["--json"] if "slowest" in command else []
    expected = rectrace(*[word for word in words if word != "-"]).stdout
    with open("trace.rtrace", "rb") as file:
        assert rectrace(*words, stdin=file).stdout == expected
    piped = run("sh", "-c", 'gzip <trace.rtrace | gzip -d | "$@"', "sh", RECTRACE, *words)
    assert piped.stdout == expected


def test_standard_input_that_is_no_trace_is_named():
    assert "standard input is empty" in rectrace("tree", "-", input="", status=2).stderr
    assert "nor a pipe" in rectrace("tree", "-", stdin=subprocess.DEVNULL, status=2).stderr
    assert "standard input" in rectrace("recover", "-", input="", status=2).stderr


@pytest.mark.parametrize("tool", ["gzip", "zstd"])
def test_a_compressed_trace_is_named_as_such(build, tool):
    record(build("compiler.c"))
    with open("packed", "wb") as packed:
        run(tool, "-c", "trace.rtrace", stdout=packed)
    assert f"packed is compressed with {tool}" in rectrace("tree", "packed", status=2).stderr
