import re
import time
from datetime import datetime
from pathlib import Path

import pytest
from harness import RECTRACE, as_json, dump, lines, rectrace, run
from scripts import nodes_of, random_script
from timed import write_timed

pytest_plugins = ["commands"]


def ticks(number):
    return 1 + 2 * (number % 10) + (2 + 2 * (100 + number) if number % 400 == 105 else 0)


@pytest.mark.parametrize("top", [1, 3, 10, 5000])
def test_the_longest_come_first_with_their_values(scene, top):
    scene("requests")
    found = as_json("slowest", "trace.rtrace", "request", "--limit", top)
    numbers = sorted(range(1000), key=ticks, reverse=True)[:top]
    assert found["calls"] == 1000
    assert [(i["values"]["number"], i["total_ticks"]) for i in found["instances"]] == [
        (number, ticks(number)) for number in numbers
    ]
    assert found["instances"][0]["values"] == {"number": 905, "status": 200, "path": "/api/items"}


def test_an_id_opens_its_span(scene):
    scene("requests")
    worst = as_json("slowest", "request")["instances"][0]
    tree = as_json("tree", "--span", worst["full_id"])
    assert tree["selected"] == worst
    assert {path: node["calls"] for path, node in nodes_of(tree["roots"]).items()} == {
        ("request",): 1,
        ("request", "step"): 5,
        ("request", "miss"): 1,
        ("request", "miss", "read"): 1005,
    }
    assert lines("tree", "--span", worst["full_id"])[0].endswith(
        "number=905 status=200 path=/api/items"
    )


def test_a_span_is_the_same_stretch_of_the_dump_in_any_chunk(cli):
    cli.record(["+main"] + random_script(3, calls=150_000) + ["-"])
    whole = [line.split()[1:4] for line in cli.lines("dump")]
    for number in (1, 2, 65_535, 65_536, 65_537, 131_073, 150_001):
        first, last = (at for at, words in enumerate(whole) if words[2] == f"id={number}")
        result = rectrace("dump", f"--span=1:{number}").stdout
        assert [line.split()[1:4] for line in result.splitlines()] == whole[first : last + 1]
        assert "earlier" not in result


def test_wall_clock_times_lie_within_the_run(cli):
    before = time.time()
    cli.record("+main s1000 +quick - +stuck x0", clock="auto")
    (call,) = as_json("slowest", "stuck")["instances"]
    assert before <= datetime.fromisoformat(call["started"]).timestamp() <= time.time()
    assert call["flags"] == ["open"]


def test_explain_accounts_for_all_of_the_time(scene):
    scene("requests")
    found = as_json("slowest", "request", "--explain")
    slow = [ticks(number) for number in (105, 505, 905)]
    assert (found["slow_calls"], found["slow_mean_ticks"]) == (3, sum(slow) // 3)
    extra = {"/".join(row["path"]): row["extra_ticks"] for row in found["paths"]}
    assert list(extra)[:2] == ["request/miss", "request/miss/read"]
    assert (extra["request/miss"], extra["request/miss/read"]) == (606, 605)
    assert abs(sum(extra.values()) - (sum(slow) / 3 - found["typical_mean_ticks"])) <= 2


def test_a_wait_is_charged_to_the_path_that_held_the_lock(scene):
    scene("locks", clock="auto")
    at = {(e["event"], e["thread"]): e["t_ns"] for e in dump() if e.get("name") == "table"}
    rows = as_json("slowest", "read", "--explain")["paths"]
    (row,) = (row for row in rows if row["lock"] == "table")
    assert row["path"] == ["main", "write"]
    assert row["blocked_ns"] == at["lock.release", "1"] - at["lock.wait", "2"]


@pytest.mark.parametrize("path", ["a;b", "$HOME", "it's", "two words", "(1)", "[x]"])
def test_the_next_steps_can_be_pasted_into_a_shell(scene, path):
    scene("requests", "-o", path)
    steps = re.findall("Next: rectrace (.*)", rectrace("slowest", path, "request").stdout)
    assert steps
    Path("x").touch()  # what [x] would expand to
    for step in steps:
        assert "request" in run("sh", "-c", f'"$0" {step}', RECTRACE).stdout


def test_during_shows_who_waited_and_who_held(scene):
    scene("locks", clock="auto")
    during = as_json("stacks", "--during=2:1")
    reader, main = during["threads"]
    for thread in (reader, main):
        assert sum(stack["time_ns"] for stack in thread["stacks"]) == during["total_ns"]
    held = [s["time_ns"] for s in main["stacks"] if s["holding"] == "table"]
    waited = [s["time_ns"] for s in reader["stacks"] if s["waiting_for"] == "table"]
    assert min(held + waited) >= 20_000_000 and len(held + waited) == 2
    assert "main > write  (holding table)" in rectrace("stacks", "--during=2:1", "--all").stdout


def test_during_puts_threads_that_moved_first_and_folds_the_parked():
    parked = ["+loop +wait 900 - -"] * 5
    stuck, idle, worker = "+store 900 -", "+job 10 - 800 +job 900 -", "+loop 110 +job 190 - 900 -"
    write_timed("100 +request 200 -", *parked, stuck, idle, worker)
    shown = [" ".join(line.split()) for line in lines("stacks", "--during=1:1") if line]
    assert [re.sub(r" \(.*?\)", "", line) for line in shown[3:]] == [
        "thread 9",
        "80.0% 80 ns loop > job",
        "20.0% 20 ns loop",
        "thread 7",
        "100% 100 ns store",
        "5 in one stack throughout: thread 2, thread 3, thread 4 and 2 more",
        "100% 100 ns loop > wait",
        "1 more, in no span or suspended for over 99% of the time: see --all",
    ]
    assert rectrace("stacks", "--during=1:1", "--all").stdout.count("loop > wait") == 5
    assert len(as_json("stacks", "--during=1:1")["threads"]) == 9


def test_during_tells_locks_apart_by_address(scene):
    scene("namesakes", clock="auto")
    (thread,) = as_json("stacks", "--during=1:1")["threads"]
    held = {s["path"][-1]: s["holding"] for s in thread["stacks"] if len(s["path"]) == 2}
    assert held == {"two": "row", "one": "table", "none": None}


@pytest.mark.parametrize(
    "line, message",
    [
        ("slowest", "needs a span's name"),
        ("slowest trace.rtrace", "needs a span's name"),
        ("slowest reqest", "did you mean 'request'"),
        ("slowest status", "matches no name"),
        ("stacks --during 1:2", "logical clock"),
        ("stacks --during 1:2 --at 5", "exclude"),
    ],
)
def test_a_mistake_is_named(scene, line, message):
    scene("requests")
    assert message in rectrace(*line.split(), status=2).stderr
