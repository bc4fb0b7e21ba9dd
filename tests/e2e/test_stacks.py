from harness import dump, rectrace
from scripts import COMPILER, recursion

pytest_plugins = ["commands"]


def stacks(cli, *flags):
    threads = cli.json("stacks", *flags)["threads"]
    return [[frame["name"] for frame in thread["spans"]] for thread in threads]


def test_a_crash_shows_the_open_spans_innermost_first(cli):
    cli.record("+main {worker +done - } +request +fine - +parse k9", status=-9)
    assert stacks(cli) == [["parse", "request", "main"], []]
    shown = rectrace("stacks").stdout
    assert "killed by SIGKILL" in shown and "1 thread with nothing open" in shown


def test_at_gives_the_stack_after_each_event(cli):
    cli.record(COMPILER)
    expected = []
    for event in dump():
        expected = [event["name"]] + expected if "parent" in event else expected[1:]
        assert stacks(cli, "--at", event["t_ticks"]) == [expected]
    assert "past the end" in rectrace("stacks", "--at", 99, status=2).stderr


def test_time_inside_runs_on_while_the_thread_is_blocked(cli):
    cli.record("+main +blocked s30000 k9", clock="auto", status=-9)
    entered = dump()[1]["t_ns"]
    assert cli.json("stacks")["threads"][0]["spans"][0]["inside_ns"] > 20_000_000
    frame = cli.json("stacks", "--at", f"{entered + 5000}ns")["threads"][0]["spans"][0]
    assert (frame["name"], frame["inside_ns"]) == ("blocked", 5000)


def test_deep_recursion_is_folded(cli):
    cli.record(["+main"] + recursion(["ping", "pong"], 50_000)[:100_000] + ["x0"])
    lines = cli.lines("stacks")
    assert len(lines) < 12 and lines[-1].endswith("main")
    assert any("the 2 frames above, 49,998 more times" in line for line in lines)
    assert len(stacks(cli)[0]) == 100_001
