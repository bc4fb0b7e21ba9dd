import pytest
from harness import info, rectrace, report
from scripts import COMPILER

pytest_plugins = ["commands"]

MODULE = "main;parse_module"


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("--depth 2", {"main": 1, MODULE: 1, "main;codegen": 1}),
        ("--min 3", {"main": 1, MODULE: 1, MODULE + ";parse_function": 1}),
        ("--focus parse_f*", {"parse_function": 2, "parse_function;parse_expr": 1}),
        ("--focus codegen --focus *expr", {"codegen": 1, "parse_expr": 1}),
        ("--hide *module,*function", {"main": 1, "main;parse_expr": 1, "main;codegen": 1}),
        ("--hide parse_module/**", {"main": 1, "main;codegen": 1}),
        ("--from 10", {"main": 1, "main;codegen": 1}),
    ],
)
def test_flags_select_calls(cli, flags, expected):
    cli.record(COMPILER)
    lines = cli.lines("export", "--format=folded", "--weight=calls", *flags.split())
    assert {line.split()[0]: int(line.split()[1]) for line in lines} == expected


def test_a_window_cuts_calls_and_says_so(cli):
    cli.record(COMPILER)
    window = ("--from", 3, "--to", 7)
    row = report(*window)["main"]
    assert (row["total_ticks"], row["partial"], row["p50_ticks"]) == (4, 1, None)
    assert "window" in rectrace("report", *window).stdout
    lines = cli.lines("dump", *window)
    assert lines[0].endswith("earlier") and lines[-1].endswith("later")


def test_threads_are_chosen_by_number_label_or_name(cli):
    cli.record("+a - {worker-1 +b - } {worker-2 +c - }")
    pid = info()["traces"][0]["pid"]
    assert set(report("--thread", 2)) == {"b"}
    assert set(report("--thread", f"{pid}:3", "--thread", 1)) == {"a", "c"}
    assert set(report("--thread", "worker-*")) == {"b", "c"}


def test_a_flag_that_selects_nothing_says_so(cli):
    cli.record(COMPILER)
    assert "did you mean 'codegen'" in rectrace("tree", "--focus", "codgen", status=2).stderr
    assert "matches no thread" in rectrace("tree", "--thread", 9, status=2).stderr
    assert "matches no name" in rectrace("tree", "--hide", "absent").stderr
    assert "select none" in rectrace("tree", "--min", 1000).stderr
    assert "past the end" in rectrace("tree", "--from", 1000).stderr


def test_times_must_suit_the_clock(cli):
    cli.record(COMPILER)
    assert "logical clock" in rectrace("tree", "--min", "1ms", status=2).stderr
    cli.record("+slow s20000 -", clock="auto")
    assert "with its unit" in rectrace("tree", "--min", 5, status=2).stderr
    assert "not after" in rectrace("tree", "--from=2s", "--to=1s", status=2).stderr
    assert set(report("--min", "1.5 ms")) == {"slow"}
