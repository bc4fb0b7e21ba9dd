import re
import shlex
from pathlib import Path

import pytest
from harness import dump, info, rectrace
from scripts import COMPILER, ODD_NAMES, ODD_SCRIPT, random_script

pytest_plugins = ["commands"]


def without_seq(lines):
    return [line.split(" ", 1)[1] for line in lines]


def test_lines_give_ids_parents_and_times(cli):
    cli.record(COMPILER)
    lines = cli.lines("dump")
    enters = [
        re.fullmatch(r"\d+ span.enter \w+ id=(\d) parent=(\d) t=\d+ thread=1", line).groups()
        for line in lines
        if "span.enter" in line
    ]
    assert enters == list(zip("123456", "012321"))
    assert [line.split()[0] for line in lines] == [str(seq) for seq in range(1, 13)]
    assert lines[-1] == "12 span.exit main id=1 dt=11 thread=1"


def test_threads_interleave_by_time(cli):
    cli.record("+a {worker +b - } -", clock="auto")
    events = dump()
    assert [(event["name"], event["thread"]) for event in events] == list(zip("abba", "1221"))
    assert events[3]["dt_ns"] == events[3]["t_ns"] - events[0]["t_ns"]


def test_inferred_exits_and_strays_are_marked(cli):
    cli.record("+main +outer +inner ^ +twice - ! x0")
    result = rectrace("dump")
    assert re.search(r"span.exit inner .* unwound\n", result.stdout)
    assert re.search(r"span.exit main .* open\n", result.stdout)
    assert re.search(r"rec.stray twice t=\d+ thread=1\n", result.stdout)
    assert "matched no open span" in result.stderr


def test_gaps_account_for_the_loss(cli):
    cli.record(random_script(1, calls=100_000), "--full=drop", "--ring=64K")
    result = rectrace("dump")
    lost = info()["lost"]
    assert sum(map(int, re.findall(r"rec.gap lost=(\d+)", result.stdout))) == lost
    assert ("REC_FULL=wait" in result.stderr) == (lost > 0)


def test_a_damaged_chunk_is_a_gap(cli):
    cli.record(random_script(8, calls=200_000))
    data = bytearray(Path("trace.rtrace").read_bytes())
    data[len(data) // 2] ^= 0xFF
    Path("trace.rtrace").write_bytes(data)
    result, facts = rectrace("dump"), info()
    assert re.findall(r"rec.gap lost=(\d+) t=", result.stdout) == [str(facts["damaged"])]
    assert facts["events"] + facts["damaged"] == 400_000 and "damaged" in result.stderr


@pytest.mark.parametrize("clock", ["logical", "auto"])
def test_last_is_the_tail_of_the_whole_dump(cli, clock):
    cli.record(["+main"] + random_script(2, calls=60_000) + ["-"], clock=clock)

    def dumped(*flags):
        return without_seq(rectrace("dump", *flags, waits=True).stdout.splitlines())

    whole = dumped()
    for count in (1, 7, 5000, 200_000):
        assert dumped("--last", count) == whole[-count:]


def test_last_ends_at_the_crash(cli):
    cli.record("+main +fine - +doomed k9", status=-9)
    assert [line.split()[1:3] for line in cli.lines("dump", "--last=2")] == [
        ["span.exit", "fine"],
        ["span.enter", "doomed"],
    ]


def test_odd_names_stay_one_field(cli):
    cli.record(ODD_SCRIPT)
    lines = [shlex.split(line) for line in cli.lines("dump")]
    assert len(lines) == len(ODD_SCRIPT)
    assert all(fields[3].startswith("id=") for fields in lines)
    assert lines[1][2] == ODD_NAMES[0].decode()
    names = {event["name"] for event in dump()}
    assert names >= {name.decode(errors="replace") for name in ODD_NAMES[:-1]}
