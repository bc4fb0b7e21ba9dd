"""The sentences that open `slowest --explain`."""

import re

import pytest
from harness import as_json, lines, record
from instrumenting import instrument, needs_instrumenting, plain
from tracing import traced_case

pytestmark = needs_instrumenting

TIME = r"[\d.]+ m?s"
# The three long requests come after main's enter and a hundred quick ones.
COMPUTES, SLEEPS, WAITS = "1:102", "1:103", "1:104"


def groups():
    """By the ID of each of their calls."""
    found = as_json("slowest", "request", "--explain", "--limit=3")["groups"]
    return {each: group for group in found for each in group["ids"]}


@pytest.mark.parametrize("rebuilt", [True, False])
def test_three_slow_requests_get_three_verdicts(rebuilt):
    if rebuilt:
        instrument("--sched --locks --args request", traced_case("gcc", "why_slow.c"))
    else:
        instrument("--sched --locks --args request --instrument main", plain("why_slow.c"))
    found = groups()
    computes, sleeps, waits = found[COMPUTES], found[SLEEPS], found[WAITS]
    for group, key in (computes, "cpu"), (sleeps, "sleep"), (waits, "lock"):
        assert group["values"]["key"] == key and f", key={key})." in group["verdict"]
    # On a busy machine, one that computes waits for a core for longer still.
    assert computes["cause"] in ("computing", "runnable") and computes["ids"] == [COMPUTES]
    assert (sleeps["cause"], sleeps["path"]) == ("sleeping", ["request"])
    assert re.match(f"{TIME} of {TIME}: asleep in `request` ", sleeps["verdict"])
    assert (waits["cause"], waits["lock"]) == ("lock", "table_lock")
    assert (waits["holder"], waits["holder_path"]) == ("2", ["holder"])
    assert "waiting for lock `table_lock` in `request`, while thread 2 " in waits["verdict"]
    assert waits["verdict"].endswith(f"held it in `holder` (waiting call {WAITS}, key=lock).")
    opening = lines("slowest", "request", "--explain", "--limit=3")[:3]
    assert set(opening) == {group["verdict"] for group in (computes, sleeps, waits)}


def test_without_the_split_it_names_the_place_and_guesses_no_cause():
    instrument("--libcalls --filter=-clock_gettime --instrument main", plain("why_slow.c"))
    result = as_json("slowest", "request", "--explain", "--limit=3")
    assert {group["cause"] for group in result["groups"]} == {"unknown"}
    places = {group["path"][-1] for group in result["groups"]}
    assert places == {"request", "usleep", "pthread_mutex_lock"}
    assert result["verdict"] == result["groups"][0]["verdict"]
    text = "\n".join(lines("slowest", "request", "--explain"))
    assert ": in `usleep`, under `request` (call" in text and "Record with --sched" in text


def test_calls_with_one_cause_share_a_sentence(build):
    record(build("sched.c", "-DBY_HAND"), "outliers")
    (group,) = as_json("slowest", "nap", "--explain", "--limit=3")["groups"]
    assert len(group["ids"]) == 3
    assert re.match(f"{TIME} of {TIME}, on average over 3 calls: in `nap` ", group["verdict"])
