"""Who gets the blame for a stall: the right holder, a deadlock, or the recorder itself."""

import pytest
from harness import as_json, dump, rectrace
from instrumenting import instrument, needs_instrumenting, plain

pytestmark = needs_instrumenting
SOURCE = "locks/stalls.c"


def play(scene, flags="--locks", **options):
    return instrument(f"--instrument main {flags}", plain(SOURCE), scene, **options)


def test_holders_in_different_paths_are_different_causes():
    play("holders")
    groups = as_json("slowest", "request", "--explain", "--limit=3")["groups"]
    by_path = {group["holder_path"][0]: group for group in groups}
    assert {path: len(group["ids"]) for path, group in by_path.items()} == {"saver": 1, "logger": 2}
    assert ") held it in `saver`" in by_path["saver"]["verdict"]
    assert ") or another held it in `logger`" in by_path["logger"]["verdict"]


def test_a_chain_names_the_lock_that_is_held_at_its_end():
    play("chain")
    command = "slowest", "request", "--explain", "--limit=1"
    (row,) = [row for row in as_json(*command)["paths"] if row["path"] == ["last"]]
    assert (row["lock"], row["held_lock"]) == ("outer", "inner")
    assert "outer, whose holder is held up by lock inner, held there" in rectrace(*command).stdout
    assert "Deadlock" not in rectrace("stacks").stdout


def test_a_deadlock_counts_up_to_the_end_and_is_named():
    play("deadlock", status=None)
    rows = as_json("report")["locks"]
    assert len(rows) == 2
    for row in rows:
        assert (row["waits"], row["never_acquired"], row["never_released"]) == (1, 1, 1)
        assert 60e6 <= row["wait_ns"] == row["holders"][0]["others_waited_ns"] <= row["hold_ns"]
    main, middle = [each for each in as_json("stacks")["threads"] if each.get("deadlocked")]
    assert (main["holds"], main["waits_for"], main["holder"]) == (
        ["inner"],
        "outer",
        middle["thread"],
    )
    assert (middle["holds"], middle["waits_for"], middle["holder"]) == (["outer"], "inner", "1")
    text = rectrace("stacks").stdout
    assert "Deadlock:\n  thread 1 (stalls) waits for lock outer, held by thread " in text
    assert "  holds lock inner\n" in text
    first = next(event for event in dump() if event["event"] == "lock.wait")
    assert "Deadlock" not in rectrace("stacks", f"--at={first['t_ns'] - 1}ns").stdout


def test_a_holders_path_leaves_out_the_call_that_takes_the_lock():
    play("holders", "--locks --libcalls")
    (row,) = as_json("report")["locks"]
    assert {holder["path"][-1] for holder in row["holders"]} == {"saver", "logger", "request"}


def test_the_cost_of_values_is_the_probes():
    def row(*flags):
        rows = as_json("report", *flags)["spans"]
        return next(each for each in rows if each["name"] == "look")

    play("looks", "")
    bare = row()["probe_total_ns"]
    play("looks", "--args look --sched")
    look = row()
    # Reading a string takes two system calls.
    assert look["probe_total_ns"] > 4 * bare and look["probe_self_ns"] == look["probe_total_ns"]
    assert row("--less-probes")["total_ns"] < look["total_ns"] - 3 * bare
    (group,) = as_json("slowest", "request", "--explain", "--limit=1")["groups"]
    # On a busy machine it waits for a core for longer still.
    assert group["cause"] in ("probes", "runnable")


@pytest.mark.parametrize("flag", ["--locks", "--args=look", "--libcalls"])
@pytest.mark.parametrize("link, more", [("-static", ""), ("-pie", "--patch off")])
def test_a_refusal_names_the_flag_that_no_rebuild_replaces(flag, link, more):
    said = instrument(f"{flag} {more}", plain(SOURCE, link), status=2).stderr
    assert f"record without {flag.split('=')[0]}," in said and "rectrace cc" not in said


def test_mistakes_get_their_own_advice():
    assert "--args" not in instrument("--args request", "./missing", status=127).stderr
    assert "without its parameter list" in play("looks", "--args request(int)").stderr
    assert "--sched does nothing" in play("looks", "--sched --clock logical").stderr
