"""REC_TIMING=adaptive: every call is there, and a time that is an estimate says so."""

import csv
import gzip
import json
import re
import signal
from pathlib import Path

import pytest
from faults import NO_RSEQ
from harness import as_json, dump, info, lines, paths, record, rectrace, report
from reference import Trace
from test_format import compare
from tracing import compilers, traced, without
from viewers import page_data

TURNS, PHASES, STALL_NS = 1200, 5, 60_000_000
SHORT_STALLS_NS = 400 * 400_000
TINY = {"tiny", "calls_tiny", "jumps_to_tiny", "jumps_away", "may_stall"}
IN_A_TURN = [*TINY - {"tiny"}, "calls_tiny;tiny", "jumps_to_tiny;tiny"]
WAYS = {
    "thunks": {},
    "no-rseq": NO_RSEQ,
    "callers": {"REC_CALLERS": "on"},
    "subtree": {"REC_FILTER": "phase/**"},
    "flight": {"REC_KEEP": "16M"},
    "small-ring": {"REC_RING": "64K"},
}


def adaptive(scene, cc="gcc", status=0, **settings):
    program = traced(cc, "-O2", "adaptive.c")
    return record(program, scene, env={"REC_TIMING": "adaptive", **settings}, status=status)


def tree(phases):
    return {"phase": phases} | {f"phase;{path}": phases * TURNS for path in IN_A_TURN}


def estimated():
    return {name for name, row in report().items() if row["estimated"]}


@compilers
@pytest.mark.parametrize("way", WAYS)
def test_every_call_is_kept_and_the_hot_tiny_ones_lose_their_stamps(cc, way):
    assert adaptive("one_thread", cc, **WAYS[way]).stderr == ""
    assert paths() == tree(PHASES)
    assert {"tiny", "calls_tiny"} <= estimated() <= TINY
    events = Trace(Path("trace.rtrace")).threads[1].events
    assert sum(event.time is None for event in events) > len(events) // 4


def test_without_patching_every_call_keeps_its_time():
    adaptive("one_thread", REC_PATCH="off")
    assert paths() == tree(PHASES) and not estimated()
    shown = rectrace("info")
    assert re.search(r"timing +every call.*REC_PATCH=off", shown.stdout)
    assert "without a time" not in shown.stdout + rectrace("report").stdout
    assert re.search("adaptive had no effect.*REC_PATCH=off", shown.stderr)
    assert info()["traces"][0]["all_timed"]


@pytest.mark.parametrize("way", [{}, {"REC_PATCH": "off", "REC_CLOCK": "monotonic"}])
def test_no_obstacle_is_claimed_where_adaptive_timing_works(way):
    adaptive("one_thread", **way)
    trace = info()["traces"][0]
    assert not trace["all_timed"] and trace["timing_obstacle"] is None


@pytest.mark.sanitized
@pytest.mark.parametrize("scene, times", [("four_threads", 4), ("then_fork", 2)])
def test_threads_and_children_keep_every_call(scene, times):
    adaptive(scene)
    assert paths() == tree(times * PHASES) and "tiny" in estimated()


@pytest.mark.parametrize("way", ["thunks", "no-rseq"])
def test_a_signal_handler_may_record_in_any_probe(way):
    signals = int(adaptive("under_signals", **WAYS[way]).stdout)
    assert without(paths(), "in_handler") == tree(PHASES)
    assert report()["in_handler"]["calls"] == signals > 0


def test_the_calls_are_those_of_a_run_with_every_call_timed():
    adaptive("one_thread")
    adaptive("one_thread", REC_TIMING="all", REC_OUTPUT="timed.rtrace")
    rectrace("diff", "timed.rtrace", "trace.rtrace", status=0)
    assert "estimated" not in rectrace("report", "timed.rtrace").stdout


def test_the_second_decoder_agrees():
    adaptive("one_thread")
    compare()


def test_estimates_add_up_to_their_stamped_parent():
    adaptive("one_thread")
    rows = report()
    assert sum(row["self_ns"] for row in rows.values()) == rows["phase"]["total_ns"]
    assert all(row["self_ns"] > 0 for row in rows.values())


def test_calls_that_are_dropped_are_counted_and_the_rest_keep_their_parents():
    adaptive("four_threads", REC_FULL="drop", REC_RING="64K", REC_FLUSHERS="1")
    facts = info()
    assert facts["events"] + facts["lost"] == 2 * sum(tree(4 * PHASES).values())
    assert set(paths()) <= set(tree(1))


def test_a_killed_process_keeps_its_last_call():
    adaptive("then_die", status=-signal.SIGKILL)
    rectrace("recover", "trace.rtrace")
    half = {f"phase;{path}": PHASES * TURNS + TURNS // 2 + 1 for path in IN_A_TURN}
    assert paths() == {"phase": PHASES + 1, **half}
    assert [row["open"] for row in map(report().get, ("phase", "may_stall"))] == [1, 1]


@pytest.mark.parametrize("way", ["thunks", "no-rseq"])
def test_a_rare_stall_is_found_in_the_call_that_had_it(way):
    adaptive("then_stall", **WAYS[way])
    assert "may_stall" in estimated()
    # A busy machine makes a sleep longer, and holds the watcher up.
    assert report()["may_stall"]["max_ns"] > STALL_NS / 2


def test_a_function_whose_short_stalls_repeat_gets_its_times_back():
    adaptive("then_stall_often")
    assert report()["may_stall"]["total_ns"] > SHORT_STALLS_NS * 0.6


def test_a_rare_stall_fires_a_trigger():
    adaptive("then_stall", REC_TRIGGER="may_stall>20ms")
    assert "may_stall" in estimated()
    assert report("trace-snapshot-1.rtrace")["may_stall"]["max_ns"] > 20_000_000


def test_a_trigger_for_a_shorter_time_keeps_its_function_stamped():
    adaptive("one_thread", REC_TRIGGER="may_stall>1ms")
    assert "tiny" in estimated() and "may_stall" not in estimated()


@pytest.mark.parametrize(
    "command",
    [
        "report",
        "tree",
        "tree --calls",
        "dump --last 100",
        "slowest trace.rtrace tiny",
        "diff --stats trace.rtrace trace.rtrace",
        "export --format folded",
    ],
)
def test_text_marks_each_estimate_and_nothing_else(command):
    adaptive("one_thread")
    shown = lines(*command.split())
    assert any("estimated" in line for line in shown)
    for line in shown:
        name = line.replace("(estimated)", "").replace(";", " ").split()[-2:]
        assert "phase" not in name or "(estimated" not in line or TINY & set(name)


def test_json_and_csv_mark_each_estimate():
    adaptive("one_thread")
    names = estimated()
    for event in dump("--last=100"):
        assert ("estimated" in event.get("flags", [])) == (event["name"] in names)
    assert "estimated" in as_json("slowest", "trace.rtrace", "tiny")["instances"][0]["flags"]
    rows = [line.split(",") for line in lines("report", "--csv")]
    assert {row[0] for row in rows if row[rows[0].index("estimated")] == "true"} == names
    assert info()["traces"][0]["timing"] == "adaptive"


@pytest.mark.parametrize("form", ["perfetto", "chrome", "pprof", "otlp", "zipkin"])
def test_exports_mark_estimates(form):
    def exported(timing):
        adaptive("one_thread", REC_TIMING=timing)
        rectrace("export", "--format", form, "--focus=may_stall", "-o", "out")
        data = Path("out").read_bytes()
        return gzip.decompress(data) if form == "pprof" else data

    assert b"estimated" in exported("adaptive") and b"estimated" not in exported("all")


def test_the_page_marks_estimates():
    adaptive("one_thread")
    rectrace("export", "-o", "out.html")
    data = page_data(Path("out.html"))
    assert {row[0] for row in data["report"] if row[2][4]} == estimated()
    assert {node[0] for node in data["flame"] if node[5]} == estimated()


@pytest.mark.parametrize(
    "command",
    [
        "report",
        "tree",
        "tree --logical",
        "diff --stats trace.rtrace trace.rtrace",
        "diff --stats --by path trace.rtrace trace.rtrace",
        "export --format folded",
    ],
)
def test_text_marks_the_self_time_of_a_timed_caller(command):
    adaptive("one_thread")
    shown = rectrace(*command.split()).stdout
    assert set(re.findall(r"(\w+) +\(self-estimated\)", shown)) >= {"phase"}
    # With its callees left out, its self time is its total.
    assert "estimated" not in rectrace(*command.split(), "--depth=1").stdout


def test_data_marks_the_self_time_of_a_timed_caller():
    adaptive("one_thread")
    for jobs in (1, 7):
        done = rectrace("report", "--json", env={"RECTRACE_JOBS": jobs})
        phase = json.loads(done.stdout)["spans"][0]
        assert (phase["name"], phase["estimated"], phase["self_estimated"]) == ("phase", 0, 1)
        assert phase["probe_self_ns"] < phase["probe_total_ns"]
    assert next(csv.DictReader(lines("report", "--csv")))["self_estimated"] == "true"
    assert as_json("tree")["roots"][0]["flags"] == ["self-estimated"]
    rows = as_json("diff", "--stats", "trace.rtrace", "trace.rtrace")["spans"]
    assert [(r["estimated"], r["self_estimated"]) for r in rows if r["name"] == "phase"] == [(0, 1)]
    rectrace("export", "-o", "out.html")
    data = page_data(Path("out.html"))
    assert [row[2][4:6] for row in data["report"] if row[0] == "phase"] == [[0, 1]]
    assert [node[5:7] for node in data["flame"] if node[0] == "phase"] == [[0, 1]]


def test_an_explanation_marks_the_self_time_of_a_timed_caller():
    adaptive("one_thread")
    causes = as_json("slowest", "phase", "--explain", "--span=1:1")["paths"]
    assert [cause["estimated"] for cause in causes if cause["path"] == ["phase"]] == [True]


def test_pprof_labels_the_self_time_of_a_timed_caller():
    adaptive("one_thread")
    rectrace("export", "-o", "out.pprof")
    data = gzip.decompress(Path("out.pprof").read_bytes())
    # Strings are added when first needed, and phase has the first sample.
    assert data.index(b"estimated") < min(data.index(name.encode()) for name in TINY)


@pytest.mark.parametrize("command", ["report", "diff --stats trace.rtrace trace.rtrace"])
def test_a_limit_on_an_estimate_cannot_tell(command):
    def judge(limit, status):
        return rectrace(*command.split(), "--fail-if", limit, status=status).stderr

    adaptive("one_thread")
    for limit in ("tiny.total>100s", "tiny.max<100s", "phase.self>100s", "phase.self<100s"):
        said = judge(limit, 2)
        assert "cannot tell" in said and "an estimate" in said and "failed" not in said
    judge("phase.total>100s", 0)
    judge("tiny.calls>1000000", 0)
    judge("*.total<100s", 1)


@pytest.mark.parametrize("timing", ["all", "adaptive"])
def test_less_probes_takes_the_cost_off_and_still_adds_up(timing):
    adaptive("one_thread", REC_TIMING=timing)
    whole, less = report()["phase"], report("--less-probes")
    taken = whole["total_ns"] - less["phase"]["total_ns"]
    assert 0.5 * whole["probe_total_ns"] < taken <= 1.01 * whole["probe_total_ns"]
    assert sum(row["self_ns"] for row in less.values()) == less["phase"]["total_ns"]
    assert paths() == tree(PHASES)
    assert "less the probes" in rectrace("tree", "--less-probes").stdout
    assert json.loads(rectrace("report", "--json", "--less-probes").stdout)["less_probes"]


@pytest.mark.parametrize("timing", ["all", "adaptive"])
@pytest.mark.parametrize("flag", ["--hide=*tiny,may_stall,jumps_away", "--depth=1"])
def test_the_probes_of_calls_that_are_left_out_count_for_their_caller(timing, flag):
    adaptive("one_thread", REC_TIMING=timing)
    whole, alone = report()["phase"], report(flag)["phase"]
    assert alone["probe_total_ns"] == pytest.approx(whole["probe_total_ns"], rel=0.001)
    assert alone["probe_self_ns"] == alone["probe_total_ns"] > 0


def test_less_probes_is_refused_where_there_are_no_times():
    adaptive("one_thread", REC_CLOCK="logical")
    assert "needs times" in rectrace("report", "--less-probes", status=2).stderr
