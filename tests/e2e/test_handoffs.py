"""slowest --explain names the work that slow calls handed over. Forged traces give exact times."""

import pytest
from harness import as_json, lines
from playing import play
from timed import write_timed


def explained(*scripts):
    write_timed(*scripts)
    return as_json("slowest", "request", "--explain")


def rows(table, *keys):
    return [(" ".join(row["path"]), *(row[f"{key}_ns"] for key in keys)) for row in table]


def pool(resizes):
    """Requests that each wait for one job, whose resize takes this long."""
    caller, worker, at = "", "+loop", 0
    for link, time in enumerate(resizes, 1):
        caller += f" {at} +request make:{link} +wait {at + time + 30} - -"
        worker += f" {at + 10} link:{link} +job +resize {at + time + 10} - +store"
        worker += f" {at + time + 20} - - unlink:{link} +store {at + time + 25} -"
        at += time + 100
    return caller, worker + " -"


# Past 1,024 links, those of calls that have ended are forgotten.
@pytest.mark.parametrize("typical", [4, 1500])
def test_the_work_that_took_longer_is_named_and_the_calls_own_time_stays_whole(typical):
    found = explained(*pool([50] * typical + [5000] + [50] * typical))
    assert rows(found["paths"], "extra") == [("request wait", 4950)]
    assert rows(found["handed_paths"], "extra", "slow", "typical") == [
        ("request job resize", 4950, 5000, 50)
    ]
    shown = lines("slowest", "request", "--explain")
    at = shown.index("Meanwhile, in the work that they handed over:")
    assert shown[at + 3].endswith("request > job > resize")


def test_lesser_slow_calls_do_not_water_down_a_stall_unless_a_limit_is_given():
    found = explained(*pool([50] * 40 + [500] * 9 + [150_000]))
    assert rows(found["handed_paths"], "slow") == [("request job resize", 150_000)]
    shown = " ".join(lines("slowest", "request", "--explain"))
    assert "1 slow call, " in shown and "Left out: 9 slow calls" in shown and "means" not in shown
    found = as_json("slowest", "request", "--explain", "--limit=10")
    assert rows(found["handed_paths"], "slow") == [("request job resize", 15_450)]
    shown = " ".join(lines("slowest", "request", "--explain", "--limit=10"))
    assert "are means over the 10;" in shown and "Left out" not in shown


@pytest.mark.parametrize("slow, quick", [("make:1", ""), ("", "make:1")])
def test_the_next_step_follows_links_if_its_span_made_one(slow, quick):
    write_timed(f"+request {slow} 100 - +request {quick} 105 -", "101 link:1 +job 102 - unlink:1")
    hint = next(line for line in lines("slowest", "request", "--explain") if "Next" in line)
    assert ("--logical" in hint) == bool(slow)
    assert any("job" in line for line in lines(*hint.split()[2:])) == bool(slow)


REQUEST = "100 +request +wait make:1 200 - -"


@pytest.mark.parametrize(
    "scripts, expected",
    [
        pytest.param(
            [REQUEST, "110 link:1 +job 900 - unlink:1"],
            [("request wait job", 90, 0)],
            id="only while the call is open",
        ),
        pytest.param([REQUEST, "300 link:1 +job 900 - unlink:1"], [], id="not after it"),
        pytest.param([REQUEST, "110 link:2 +job 150 - unlink:2"], [], id="not another link's"),
        pytest.param(
            [REQUEST, *["110 link:1 +job 190 - unlink:1"] * 3],
            [("request wait job", 240, 0)],
            id="on several threads at once",
        ),
        pytest.param(
            [REQUEST, "110 link:1 +job make:2 120 - unlink:1", "130 link:2 +store 170 - unlink:2"],
            [("request wait job store", 40, 0), ("request wait job", 10, 0)],
            id="handed on",
        ),
        pytest.param(
            [REQUEST, "110 link:1 +job 120 link:2 +store 170 - unlink:2 175 - unlink:1"],
            [("request wait job", 15, 0)],
            id="not a stranger's job inside it",
        ),
        pytest.param(
            ["100 +request make:1 link:1 +job 150 - unlink:1 -"], [], id="not what it ran itself"
        ),
        pytest.param(
            [REQUEST, "110 link:1 +job 120 suspend 150 resume 160 -"],
            [("request wait job", 50, 30)],
            id="a task",
        ),
    ],
)
def test_what_counts_as_handed_over(scripts, expected):
    assert rows(explained(*scripts)["handed_paths"], "slow", "suspended") == expected


@pytest.mark.sanitized
@pytest.mark.parametrize("clock", ["monotonic", "logical"])
def test_a_recorded_link_is_followed_if_threads_share_a_clock(clock):
    work = "link:L +job 1000( +resize -resize ) -job unlink:L"
    play(f"+request make:L thread( {work} ) -request", REC_CLOCK=clock)
    handed = as_json("slowest", "request", "--explain")["handed_paths"]
    if clock == "logical":
        assert not handed
    else:
        (job,) = as_json("slowest", "job")["instances"]
        assert sum(row["slow_ns"] for row in handed) == job["total_ns"]
