import pytest
from harness import as_json, dump, rectrace
from timed import write_timed

pytest_plugins = ["commands"]


def usage(*flags):
    memory = as_json("report", *flags)["memory"]
    keys = ("allocations", "bytes", "never_freed_bytes")
    return memory, {"/".join(row["path"]): tuple(map(row.get, keys)) for row in memory["paths"]}


@pytest.mark.parametrize("clock, peak", [("auto", 6000), ("logical", None)])
def test_memory_is_followed_across_threads(scene, clock, peak):
    scene("memory", clock=clock)
    memory, rows = usage()
    assert rows == {
        "main/produce": (2, 6000, 1000),
        "main/scratch": (10, 1000, 0),
        "consume": (1, 7, 0),
    }
    assert (memory["bytes"], memory["peak_bytes"], memory["never_freed_blocks"]) == (7007, peak, 1)
    assert memory["all_frees_seen"]
    assert "never freed 1000 B in 1 block" in rectrace("report").stdout


def test_a_free_counts_although_it_is_not_selected(scene):
    scene("memory", clock="auto")
    assert usage("--focus=produce")[1] == {"main/produce": (2, 6000, 1000)}
    assert usage("--thread=2")[1] == {"consume": (1, 7, 0)}


def test_never_freed_has_a_caveat_if_frees_may_be_missing(scene):
    scene("memory", "--filter=-consume/**")
    assert not usage()[0]["all_frees_seen"]
    assert "may be freed later" in rectrace("report").stdout


def test_locks_give_wait_hold_and_holder(scene):
    scene("locks", clock="auto")
    at = {(e["event"][5:], e["thread"]): e["t_ns"] for e in dump() if e.get("name") == "table"}
    holds = [at["release", thread] - at["acquire", thread] for thread in "12"]
    table, log = as_json("report")["locks"]
    assert (table["name"], table["acquired"], table["waits"]) == ("table", 2, 1)
    assert table["wait_ns"] == at["acquire", "2"] - at["wait", "2"]
    assert (table["hold_ns"], table["max_hold_ns"]) == (sum(holds), max(holds))
    culprit = table["holders"][0]
    assert (culprit["path"], culprit["full_id"]) == (["main", "write"], "1:2")
    assert culprit["others_waited_ns"] == at["release", "1"] - at["wait", "2"]
    assert (log["never_released"], log["never_acquired"], log["wait_ns"]) == (1, 1, 0)

    table = as_json("report", "--thread=reader")["locks"][0]
    assert table["hold_ns"] == holds[1]
    assert table["holders"][0] == {**culprit, "holds": 0, "hold_ns": 0}


def test_frames_and_counters(scene):
    scene("series")
    facts = as_json("report")
    (video,) = facts["frames"]
    assert [video[key] for key in ("frames", "min_ticks", "mean_ticks", "max_ticks")] == [
        4,
        2,
        5,
        8,
    ]
    assert facts["counters"] == [
        {"name": "depth", "samples": 4, "min": -5, "mean": 2.5, "max": 11, "last": 1},
        {"name": "load", "samples": 4, "min": 0.5, "mean": 1.0, "max": 1.5, "last": 1.5},
    ]
    assert "memory" not in facts and "locks" not in facts


@pytest.mark.parametrize(
    "samples, shown",
    [
        ("1234568.25 1234571.25", "1234568.25 1234569.75 1234571.25 1234571.25"),
        ("0.0004 0.0001", "0.0001 0.00025 0.0004 0.0001"),
        ("0 0 1", "0.0 0.333333 1.0 1.0"),
        ("0 0 10000000", "0.0 3333333 10000000.0 10000000.0"),
        ("0.1 0.1 0.1", "0.1 0.1 0.1 0.1"),
        ("0 0 1e300", "0.0 3.33333e+299 1e+300 1e+300"),
        ("-inf inf", "-inf nan inf inf"),
    ],
)
def test_a_counter_shows_the_digits_that_tell_its_samples_apart(samples, shown):
    write_timed("+job " + " ".join(f"count:{sample}" for sample in samples.split()) + " 9 -")
    (row,) = (line for line in rectrace("report").stdout.splitlines() if line.endswith("level"))
    assert row.split()[1:-1] == shown.split()


def test_sampling_makes_no_frame_look_long(scene):
    scene("requests", "--sample=request:10", clock="auto")
    assert "frames" not in as_json("report")
    assert "outside the sampled spans" in rectrace("report").stderr


@pytest.mark.parametrize(
    "limits, status, message",
    [
        (["request.max>2021"], 1, "request.max is 2,023 ticks"),
        (["request.max>2023"], 0, "passed"),
        (["request.max>=2023", "step.calls>9999"], 1, "failed: 'request.max>=2023'"),
        (["re*.calls<1001"], 1, "request.calls is 1,000"),
        (["reqest.p99>5"], 2, "did you mean 'request'"),
        (["request.p98>5"], 2, "one of total"),
        (["request.p99>2ms"], 2, "logical clock"),
        (["request.p99>10%"], 2, "rectrace diff"),
    ],
)
def test_fail_if_sets_the_status(scene, limits, status, message):
    scene("requests")
    result = rectrace("report", *(f"--fail-if={limit}" for limit in limits), status=status)
    assert message in result.stderr
