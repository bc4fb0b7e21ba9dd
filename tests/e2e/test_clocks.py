"""Counters that cannot be trusted, jump, tie or run for a month."""

import platform
import random
import signal
from pathlib import Path

import pytest
from faults import NO_RSEQ, after_mount, unsanitized, warnings
from harness import dump, info, paths, record, report, run
from reference import Trace
from test_format import compare

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="is about the TSC")

GHZ = 10**9
SECOND = 10**9
MS = 10**6
DAY = 86400 * SECOND
CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0"


@pytest.fixture
def simulate(build):
    """Runs the steps of clocks.c."""

    def simulate(hertz, steps, clock="auto"):
        status = -signal.SIGKILL if steps.endswith("k") else 0
        env = {**NO_RSEQ, "REC_CLOCK": clock}
        done = run(build("faults/clocks.c"), hertz, *steps.split(), env=env, status=status)
        assert done.stderr == ""
        (trace,) = info()["traces"]
        if clock == "auto" and trace["clock"] != "rdtsc":
            pytest.skip(trace["clock_reason"])

    return simulate


def exits():
    return {event["name"]: event for event in dump() if event["event"] == "span.exit"}


def flagged():
    return {name for name, event in exits().items() if "clock-jump" in event.get("flags", [])}


def assert_times_are_possible(elapsed):
    times = [event["t_ns"] for event in dump() if "t_ns" in event]
    assert times == sorted(times) and times[-1] <= elapsed + MS
    assert all(0 <= event["dt_ns"] <= elapsed + MS for event in exits().values())


@pytest.mark.parametrize(
    "current, available", [("hpet", "tsc hpet"), ("kvm-clock", "kvm-clock acpi_pm")]
)
def test_a_counter_that_the_kernel_distrusts_is_not_used(build, current, available):
    Path("source").mkdir()
    Path("source/current_clocksource").write_text(current + "\n")
    Path("source/available_clocksource").write_text(available + "\n")
    record(*after_mount("--bind", "source", CLOCKSOURCE), build("faults/flood.c"), "flood", 1, 1)
    (trace,) = info()["traces"]
    assert trace["clock"] == "monotonic" and "TSC" in trace["clock_reason"]
    assert report()["t0"]["total_ns"] > 0


@unsanitized
@pytest.mark.parametrize("off", [1600 * MS, -1600 * MS])
@pytest.mark.parametrize("age", [10 * MS, 5 * SECOND])
def test_a_core_that_is_far_off_gives_the_right_tree_and_flagged_spans(simulate, off, age):
    simulate(
        3 * GHZ,
        f"w{age} +main +before w1000 - +there w1000 o{off} w1000 - +within w1000 - "
        f"+back w1000 o0 w1000 - w{200 * MS} +after w1000 - -",
    )
    children = ["before", "there", "within", "back", "after"]
    assert paths() == {"main": 1, **{f"main;{name}": 1 for name in children}}
    assert_times_are_possible(age + 201 * MS)
    assert {"main", "there", "back"} <= flagged() and not {"before", "after"} & flagged()
    for name in {"before", "within", "after"} - flagged():
        assert abs(exits()[name]["dt_ns"] - 1000) <= 2
    assert "clock jumped" in warnings()


@unsanitized
def test_a_counter_that_resets_on_suspend_flags_only_the_open_spans(simulate):
    simulate(
        3 * GHZ,
        f"+main +before w{SECOND} - +asleep w{MS} r w{MS} - w{SECOND} +after w{SECOND} - -",
    )
    assert paths() == {"main": 1, "main;before": 1, "main;asleep": 1, "main;after": 1}
    assert_times_are_possible(3 * SECOND + 2 * MS)
    assert flagged() == {"main", "asleep"}
    for name in ("before", "after"):
        assert exits()[name]["dt_ns"] == pytest.approx(SECOND, rel=1e-3)


@unsanitized
@pytest.mark.parametrize("ending", ["", " k"], ids=["exit", "kill"])
@pytest.mark.parametrize("hertz", [10**6, 24 * 10**6, 2_893_417_311])
def test_any_rate_gives_exact_nesting_and_long_spans_within_a_thousandth(simulate, hertz, ending):
    ties = "+a +b - w7 +b +c - - - w7 " * 100
    simulate(hertz, f"+main {ties} +long w{2 * SECOND} - {ties} -{ending}")
    assert paths() == {
        "main": 1,
        "main;a": 200,
        "main;a;b": 400,
        "main;a;b;c": 200,
        "main;long": 1,
    }
    assert exits()["long"]["dt_ns"] == pytest.approx(2 * SECOND, rel=1e-3)
    assert not flagged()


@unsanitized
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_spans_and_gaps_around_every_width_are_exact(simulate, clock):
    edges = [255, 255 + 2**7, 255 + 2**14, 2**16, 2**24, 2**31, 2**32, 2**40, 2**48]
    lengths = [edge + near for edge in edges for near in (-1, 0, 1)] + [30 * DAY]
    simulate(GHZ, f"w{SECOND} " + " ".join(f"+{ns} w{ns} - w{ns}" for ns in lengths), clock)
    assert {int(name): event["dt_ns"] for name, event in exits().items()} == {
        ns: ns for ns in lengths
    }
    starts = [event["t_ns"] for event in dump() if event["event"] == "span.enter"]
    assert [b - a for a, b in zip(starts, starts[1:])] == [2 * ns for ns in lengths[:-1]]
    assert not flagged()


@unsanitized
@pytest.mark.parametrize("usual, halved", [((0, 10, 20), True), (range(200), False)])
def test_times_are_exact_with_a_palette_of_the_usual_ones_and_without(simulate, usual, halved):
    choose = random.Random(1).choice
    rare = [15, 26, 31, 254, 255, 256, 5000]
    lengths = [choose(rare if choose(range(100)) == 0 else usual) for _ in range(6001)]
    simulate(GHZ, f"w{SECOND} " + " ".join(f"+a w{ns} - w{usual[1]}" for ns in lengths))
    assert [event["dt_ns"] for event in dump() if "dt_ns" in event] == lengths
    assert bool(Trace(Path("trace.rtrace")).palettes) == halved
    compare()
