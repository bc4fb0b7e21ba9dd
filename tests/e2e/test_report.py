import csv
import math

from harness import dump, rectrace, report
from scripts import COMPILER, ODD_NAMES, ODD_SCRIPT, calls_of, random_script, recursion

pytest_plugins = ["commands"]


def check_durations(row, durations, unit):
    durations = sorted(durations)
    assert (row[f"min_{unit}"], row[f"max_{unit}"]) == (durations[0], durations[-1])
    assert abs(row[f"mean_{unit}"] - sum(durations) / len(durations)) <= 0.5
    for key, per_mille in (("p50", 500), ("p99", 990), ("p999", 999)):
        exact = durations[math.ceil(len(durations) * per_mille / 1000) - 1]
        assert abs(row[f"{key}_{unit}"] - exact) <= exact / 100


def test_figures_equal_those_of_the_script(cli):
    steps = random_script(4, calls=20_000)
    cli.record(steps)
    rows, every_call = report(), calls_of(steps)
    assert set(rows) == set("abcdef")
    for name, row in rows.items():
        calls = [call for call in every_call if call.path[-1] == name]
        assert row["calls"] == len(calls)
        assert row["self_ticks"] == sum(call.self for call in calls)
        assert row["total_ticks"] == sum(c.total for c in calls if name not in c.path[:-1])
        assert all(value is None for key, value in row.items() if key.endswith("_ns"))
        check_durations(row, [call.total for call in calls], "ticks")


def test_timed_figures_equal_those_of_the_dump(cli):
    cli.record(random_script(5, calls=5000), clock="auto")
    events = dump()
    for name, row in report().items():
        check_durations(
            row, [e["dt_ns"] for e in events if e["name"] == name and "dt_ns" in e], "ns"
        )


def test_recursion_counts_once(cli):
    cli.record(recursion(["f"], 11))
    row = report()["f"]
    assert (row["calls"], row["total_ticks"], row["self_ticks"]) == (11, 21, 21)


def test_open_calls_are_counted_but_not_measured(cli):
    cli.record("+main +job - +job +step - +step - x0")
    rows = report()
    assert [rows["job"][key] for key in ("calls", "open", "partial", "max_ticks")] == [2, 1, 1, 1]
    assert rows["main"]["min_ticks"] is None
    assert "job  (1 open)" in rectrace("report").stdout


def test_sorting(cli):
    cli.record(COMPILER)
    assert list(report())[:2] == ["main", "parse_module"]
    assert list(report("--sort", "calls"))[0] == "parse_function"
    assert list(report("--sort", "name")) == sorted(report())
    assert "p99.9" in rectrace("report", "--sort", "speed", status=2).stderr


def test_csv_has_the_figures_of_json_and_no_formula(cli):
    cli.record(ODD_SCRIPT, clock="auto")
    rows = list(csv.DictReader(cli.lines("report", "--csv")))
    spans = cli.json("report")["spans"]
    assert len(rows) == len(ODD_NAMES) + 1
    for row, span in zip(rows, spans):
        assert row.pop("extent") == "" and row.keys() == span.keys()
        assert int(row["total_ns"]) == span["total_ns"]
    assert {"'=1+1", "a;b,c", ODD_NAMES[0].decode()} <= {row["name"] for row in rows}
