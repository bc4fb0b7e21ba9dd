from harness import info, rectrace
from scripts import COMPILER

pytest_plugins = ["commands"]


def test_json_counts_events_and_threads(cli):
    cli.record(COMPILER + " {worker +job - } x3", status=3)
    facts = info()
    assert [facts[key] for key in ("events", "lost", "threads", "finished")] == [14, 0, 2, True]
    (trace,) = facts["traces"]
    assert (trace["clock"], trace["exit_status"], trace["signal"]) == ("logical", 3, None)
    assert trace["command"][0] == str(cli.program)
    assert (trace["threads"][1]["name"], trace["threads"][1]["events"]) == ("worker", 2)


def test_open_spans_add_no_events(cli):
    cli.record("+a +b k9", status=-9)
    facts = info()
    assert (facts["events"], facts["finished"], facts["traces"][0]["signal"]) == (2, False, 9)
    assert "killed by SIGKILL" in rectrace("info").stdout


def test_several_traces_add_up(cli):
    cli.record(COMPILER, "-o", "a.rtrace")
    cli.record("+x -", "-o", "b.rtrace")
    assert info("a.rtrace", "b.rtrace", "./a.rtrace")["events"] == 14
    assert "2 traces, 2 threads, 14 events" in rectrace("info", "a.rtrace", "b.rtrace").stdout


def test_a_trace_without_events_says_how_to_add_probes(cli):
    cli.record("")
    result = rectrace("info")
    assert "nothing instrumented" in result.stderr and "rectrace cc" in result.stderr
