"""REC_SCHED splits time as the kernel does. Others may take the cores at any moment, so these tests
bound sleep and processor time, and let the rest be runnable."""

import csv
import json
import re
import signal
from pathlib import Path

import pytest
from harness import RECTRACE, as_json, dump, lines, record, rectrace, report, run
from instrumenting import instrument, plain
from tracing import CLANG, traced_case, unsanitized, x86_64_only

MS = 1_000_000
ON = {"REC_SCHED": "on"}
SHARES = "cpu_ns", "sleeping_ns", "runnable_ns", "unknown_ns"

pytestmark = pytest.mark.skipif(
    not Path("/proc/self/schedstat").exists(), reason="the kernel keeps no scheduler statistics"
)


@pytest.fixture
def by_hand(build):
    return build("sched.c", "-DBY_HAND")


def adds_up(row):
    shares = sum(row[key] for key in SHARES) + row.get("suspended_ns", 0)
    return shares == pytest.approx(row["total_ns"], rel=0.01)


def slept(row, ns):
    """The flusher may have looked too late to tell all of it from the wait that followed."""
    return row["sleeping_ns"] + row["unknown_ns"] >= 0.95 * ns and row["sleeping_ns"] > 0


def check_turns(us):
    nap, work = report()["nap"], report()["work"]
    each = 40 * us * 1000
    assert adds_up(nap) and adds_up(work)
    assert nap["cpu_ns"] < each / 2
    assert nap["sleeping_ns"] + nap["unknown_ns"] >= 0.9 * each
    assert work["cpu_ns"] + work["unknown_ns"] >= 0.9 * each
    assert work["cpu_ns"] < 1.5 * each
    assert work["sleeping_ns"] < each / 10


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"REC_CLOCK": "monotonic"},
        {"REC_KEEP": "1M"},
        {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"},
    ],
    ids=str,
)
def test_short_sleeps_land_in_their_spans(by_hand, settings):
    record(by_hand, "turns", 300, env=ON | settings)
    check_turns(300)


@pytest.mark.parametrize(
    "settings", [{}, {"REC_TIMING": "adaptive"}, {"REC_PATCH": "off"}], ids=str
)
@pytest.mark.parametrize("cc", ["gcc", CLANG])
def test_short_sleeps_land_in_their_functions(cc, settings):
    record(traced_case(cc, "sched.c"), "turns", 300, env=ON | settings)
    check_turns(300)


@x86_64_only
@unsanitized
def test_a_program_that_was_not_rebuilt():
    instrument("--instrument main --sched", plain("sched.c"), "turns", "300")
    check_turns(300)


@pytest.mark.slow
@pytest.mark.parametrize("timing", ["all", "adaptive"])
def test_eight_busy_threads_on_two_cores_agree_with_the_kernel(timing):
    done = record(traced_case("gcc", "sched.c"), "crowd", 0, env=ON | {"REC_TIMING": timing})
    cpu, waited = map(sum, zip(*(map(int, line.split()) for line in done.stdout.splitlines())))
    shift = report()["shift"]
    assert adds_up(shift)
    # A hypervisor's share is runnable to us, and nothing to the kernel.
    stolen = max(0, shift["total_ns"] - cpu - waited - shift["sleeping_ns"])
    assert shift["cpu_ns"] <= 1.02 * cpu <= 1.04 * (shift["cpu_ns"] + shift["unknown_ns"])
    assert shift["runnable_ns"] <= 1.02 * waited + stolen
    assert shift["runnable_ns"] + shift["unknown_ns"] >= 0.98 * waited
    assert shift["unknown_ns"] < shift["total_ns"] / 5


def test_page_faults(by_hand):
    record(by_hand, "faults", env=ON)
    assert report()["touch"]["page_faults"] >= 2000
    assert report()["work"]["page_faults"] < 500


def test_a_task_has_the_time_of_the_threads_that_ran_it(by_hand):
    record(by_hand, "task", env=ON)
    job = report()["job"]
    assert adds_up(job) and slept(job, 30 * MS) and job["suspended_ns"] >= 40 * MS
    assert 9 * MS < job["cpu_ns"] + job["unknown_ns"] and job["cpu_ns"] < 19 * MS


def test_threads_that_end_and_a_forked_child(by_hand):
    record(by_hand, "threads", env=ON)
    assert slept(report()["nap"], 120 * MS)
    record(by_hand, "fork", env=ON)
    assert report()["nap"]["calls"] == 2 and slept(report()["nap"], 60 * MS)
    assert report()["nap"]["cpu_ns"] < 9 * MS


def test_idle_threads_do_not_lead(by_hand):
    record(by_hand, "idle", env=ON)
    assert slept(report()["idle"], 3 * 50 * MS)
    assert as_json("tree")["roots"][0]["name"] == "work"
    assert as_json("tree", "--sort=total")["roots"][0]["name"] == "idle"
    assert as_json("report", "--sort=cpu")["spans"][0]["name"] == "work"
    weights = dict(map(str.split, lines("export", "--format=folded", "--weight=cpu")))
    assert int(weights["work"]) == report()["work"]["cpu_ns"] > int(weights.get("idle", 0))


def test_what_a_death_hides_is_unknown(by_hand):
    record(by_hand, "killed", env=ON, status=-signal.SIGKILL)
    idle = report()["idle"]
    assert idle["unknown_ns"] >= 3 * 49 * MS and idle["cpu_ns"] < 3 * MS
    assert slept(report()["nap"], 30 * MS)


def test_a_window_that_cuts_a_sleep_shows_no_processor_time(by_hand):
    record(by_hand, "threads", env=ON)
    start = as_json("slowest", "nap")["instances"][0]["start_ns"]
    nap = report(f"--from={start + 10 * MS}ns", f"--to={start + 20 * MS}ns")["nap"]
    assert (nap["total_ns"], nap["cpu_ns"]) == (10 * MS, 0) and adds_up(nap)


def test_no_descriptor_number_is_taken(by_hand):
    record(by_hand, "descriptors", env=ON)
    assert report()["nap"]["cpu_ns"] < report()["nap"]["total_ns"]


def switches():
    return [event for event in dump() if event["event"] == "sched.switch"]


@unsanitized
def test_a_sandbox_that_forbids_perf_events(by_hand):
    variables = ["/usr/bin/env", "REC_OUTPUT=trace.rtrace", "REC_SCHED=on"]
    run(by_hand, "without_perf", *variables, by_hand, "turns", 300)
    check_turns(300)
    assert not switches()


def test_switches_lie_in_their_spans_on_the_timeline(by_hand):
    record(by_hand, "turns", 2000, env=ON)
    if not switches():
        pytest.skip("perf events are refused")
    events = json.loads(rectrace("export", "--format=chrome").stdout)["traceEvents"]
    stack, blocked = [], []
    for event in sorted((e for e in events if e["ph"] in "BE"), key=lambda e: e["ts"]):
        if event["ph"] == "E":
            stack.pop()
            continue
        if event["name"] == "blocked":
            blocked.append(stack[-1:])
        stack.append(event["name"])
    assert 10 <= blocked.count(["nap"]) <= 45 and blocked.count(["work"]) < 5
    assert any("rec.sleeping_ns" in event.get("args", {}) for event in events)


def test_a_long_time_off_a_core_outranks_details_in_an_export(by_hand):
    record(by_hand, "turns", 10_000, env=ON)
    if not switches():
        pytest.skip("perf events are refused")
    page = rectrace("export", "--format=html").stdout
    bars = re.findall(r'\["note",\d+,(\d+),(\d),"sched"', page)
    assert {rank for length, rank in bars if int(length) >= 10 * MS} == {"2"}
    assert all(rank == "1" for length, rank in bars if int(length) < 10 * MS)


def test_every_command_shows_the_split(by_hand):
    record(by_hand, "idle", env=ON)
    nap = report()["nap"]
    split = {key: nap[key] for key in (*SHARES, "page_faults", "major_faults")}
    (instance,) = as_json("slowest", "nap")["instances"]
    (row,) = [row for row in csv.DictReader(lines("report", "--csv")) if row["name"] == "nap"]
    (node,) = [node for node in as_json("tree")["roots"] if node["name"] == "nap"]
    both = as_json("diff", "--stats", "trace.rtrace", "trace.rtrace")["spans"]
    (compared,) = [each["b"] for each in both if each["name"] == "nap"]
    for shown in instance, row, node, compared:
        assert {key: int(shown[key]) for key in split} == split
    during = as_json("stacks", "--during", instance["full_id"])["threads"]
    (own,) = [thread for thread in during if thread["thread"] == instance["thread"]]
    assert own["stacks"][0]["sleeping_ns"] == pytest.approx(nap["sleeping_ns"], abs=MS)
    for command in ["report"], ["tree"], ["diff", "--stats", "trace.rtrace", "trace.rtrace"]:
        assert "CPU  SLEEPING  RUNNABLE   UNKNOWN" in rectrace(*command).stdout
    for command in ["tree", "--calls"], ["slowest", "nap"]:
        assert " sleeping" in rectrace(*command).stdout
    assert "librec.sleeping_ns" in rectrace("export", "--format=zipkin").stdout


def test_without_it_nothing_is_split(by_hand):
    for settings in {}, ON | {"REC_CLOCK": "logical"}:
        record(by_hand, "turns", 10, env=settings)
        assert "cpu_ns" not in report()["nap"]
    for command in ["tree", "--sort=cpu"], ["export", "--format=folded", "--weight=cpu"]:
        assert "REC_SCHED=on" in rectrace(*command, status=2).stderr


def test_parts_give_what_one_walk_does(build):
    record(build("jumble.c"), 2, 3, 60000, env=ON)
    assert any(row["runnable_ns"] + row["page_faults"] for row in report().values())
    for command in ("report", "--json"), ("tree", "--json"), ("export", "--format=pprof"):
        whole = run(RECTRACE, *command, "--depth=1000000").stdout
        for jobs in 1, 2, 7, 256:
            assert run(RECTRACE, *command, env={"RECTRACE_JOBS": jobs}).stdout == whole, command
