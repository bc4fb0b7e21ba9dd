import re

import pytest
from harness import rectrace
from scripts import COMPILER, calls_of, nodes_of, random_script, recursion

pytest_plugins = ["commands"]


def test_rows_are_aligned_merged_and_sorted_by_cost(cli):
    cli.record("+main +cheap - +parse +expr - - +parse +expr - +expr - - -")
    assert cli.lines("tree")[:5] == [
        "TOTAL   SELF  CALLS  OF PARENT       NAME",
        "   13      4      1   100% ████████  main",
        "    8      5      2  61.5% ████▉     ├─ parse",
        "    3      3      3  37.5% ███       │  └─ expr",
        "    1      1      1   7.7% ▋         └─ cheap",
    ]


def test_a_plain_locale_gets_ascii(cli):
    cli.record(COMPILER)
    assert rectrace("tree", env={"LC_ALL": "C"}).stdout.isascii()


def test_threads_merge(cli):
    cli.record("{one +job +a - - } {two +job +a - +b - - }")
    nodes = nodes_of(cli.json("tree")["roots"])
    assert {path: node["calls"] for path, node in nodes.items()} == {
        ("job",): 2,
        ("job", "a"): 2,
        ("job", "b"): 1,
    }


def test_folding_keeps_every_call_and_all_the_time(cli):
    steps = random_script(3)
    cli.record(steps)
    tree = cli.json("tree")
    nodes = nodes_of(tree["roots"])
    calls = calls_of(steps)
    for name in "abcdef":
        own = [
            node for path, node in nodes.items() if path[-1] == name and "calls_back" not in node
        ]
        expected = [call for call in calls if call.path[-1] == name]
        assert sum(node["calls"] for node in own) == len(expected)
        assert sum(node["self_ticks"] for node in own) == sum(call.self for call in expected)
    assert tree["total_ticks"] == sum(root["total_ticks"] for root in tree["roots"])
    for node in nodes.values():
        assert all(child["total_ticks"] <= node["total_ticks"] for child in node["children"])


def test_deep_recursion_takes_a_few_rows(cli):
    cli.record(["+main"] + recursion(["ping", "pong"], 50_000) + ["-"])
    lines = cli.lines("tree")
    assert len(lines) < 10
    assert re.match(r" *199999 .* 50,000 .*ping  \(recursive, 50,000 deep\)", lines[2])
    assert lines[4].endswith("↻ ping")
    listed = cli.lines("tree", "--calls")
    assert listed[-1].endswith("[100001] pong") and max(map(len, listed)) < 200


def test_a_deep_chain_of_distinct_names_is_drawn_whole(cli):
    cli.record(recursion([f"f{i}" for i in range(20_000)], 1))
    lines = cli.lines("tree", "--all")
    assert lines[20_000].endswith("[20000] f19999") and max(map(len, lines)) < 250


def test_a_screenful_says_what_it_hides(cli):
    cli.record("+main " + " ".join(f"+f{i} -" for i in range(99)) + " +big +a - +a - - -")
    shown = rectrace("tree").stdout
    assert "─ big" in shown and "main  +62 hidden" in shown
    assert "62 call paths hidden, none over 1 tick: see --all" in shown
    assert "hidden" not in rectrace("tree", "--all").stdout


def test_calls_are_listed_in_order_and_indented(cli):
    cli.record(COMPILER + " +cut x0")
    lines = cli.lines("tree", "--calls")
    assert lines[2:8] == [
        "        11  main",
        "         7    parse_module",
        "         3      parse_function",
        "         1        parse_expr",
        "         1      parse_function",
        "         1    codegen",
    ]
    assert lines[8].endswith("cut  (open)")
    calls = cli.json("tree", "--calls")["calls"]
    assert [call["depth"] for call in calls] == [1, 2, 3, 4, 3, 2, 1]
    assert calls[-1]["flags"] == ["open"]


@pytest.mark.parametrize("clock, unit", [("logical", "ticks"), ("auto", "ns")])
def test_start_times_are_exact_and_the_flags_take_them(cli, clock, unit):
    cli.record("+main s9 +first s9 - s9 +second s9 - -", clock=clock)
    rows = [line.split() for line in cli.lines("tree", "--calls", "--start-times")[1:]]
    assert rows[0][0] == "START"
    starts = {row[-1]: row[0] for row in rows[1:]}
    assert {name: int(re.sub("[.s]", "", text)) for name, text in starts.items()} == {
        call["name"]: call[f"start_{unit}"] for call in cli.json("tree", "--calls")["calls"]
    }
    (thread,) = cli.json("stacks", "--at", starts["second"])["threads"]
    assert {span["name"] for span in thread["spans"]} == {"main", "second"}
    calls = cli.json("tree", "--calls", "--from", starts["second"])["calls"]
    assert {call["name"]: call.get("flags") for call in calls} == {
        "main": ["earlier"],
        "second": None,
    }
