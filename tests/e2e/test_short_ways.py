"""The decoder's short ways, at their limits, against a model of the script."""

from pathlib import Path

import pytest
from harness import rectrace, report
from scripts import calls_of, random_script

pytest_plugins = ["commands"]


def test_more_equal_calls_than_a_pending_count_holds(cli):
    cli.record(["+outer"] + ["+leaf", "-"] * 70_000 + ["+leaf", "+leaf", "-", "-", "-"])
    row = report()["leaf"]
    assert (row["calls"], row["total_ticks"], row["self_ticks"]) == (70_002, 70_003, 70_003)
    assert (row["min_ticks"], row["p999_ticks"], row["max_ticks"]) == (1, 1, 3)


def test_names_of_every_length_keep_their_lines_whole(cli):
    names = ["n" * size for size in (*range(1, 100), 511, 512, 513, 3000)]
    steps = random_script(1, calls=12_000, names=names)
    cli.record(steps)
    listed = [line.split() for line in cli.lines("tree", "--calls", "--full-names")[2:]]
    assert [name for _, name in listed] == [step[1:] for step in steps if step != "-"]
    assert sorted((name, int(ticks)) for ticks, name in listed) == sorted(
        (call.path[-1], call.total) for call in calls_of(steps)
    )
    exits = [line.split() for line in cli.lines("dump") if " span.exit " in line]
    assert [(words[2], words[4], words[5]) for words in exits] == [
        (call.path[-1], f"dt={call.total}", "thread=1") for call in calls_of(steps)
    ]


@pytest.mark.parametrize("command", ["dump", "tree --calls --full-names"])
def test_a_file_gets_what_a_pipe_does(cli, command):
    cli.record(random_script(2, calls=20_000, names=["a", "b" * 40, "c" * 300]))
    with open("output", "wb") as file:
        rectrace(*command.split(), stdout=file)
    expected = rectrace(*command.split(), waits=True).stdout
    assert len(expected) > 2 << 20
    assert Path("output").read_text(encoding="utf-8") == expected
