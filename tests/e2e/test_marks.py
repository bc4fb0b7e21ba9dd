import shlex
import unicodedata

import pytest
from harness import as_json, dump, info, lines, rectrace, report
from scripts import nodes_of

pytest_plugins = ["commands"]

ODD = 'a "b"\n\x1b[31m\ufffd'
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


def events(kind):
    return [event for event in dump() if event["event"] == kind]


def test_dump_keeps_the_type_and_span_of_each_value(scene):
    scene("values")
    attrs = {attr["name"]: (attr["value"], attr["span"]) for attr in events("span.attr")}
    assert attrs == {
        "int": (-(2**63), 2),
        "uint": (2**64 - 1, 2),
        "real": (0.1, 2),
        "bool": (True, 2),
        "long": ("x" * 1024 + "...[cut]", 2),
        ODD: (ODD, 1),
        "late": (1, 0),
    }
    assert [attr["name"] for attr in events("span.attr") if attr.get("cut")] == ["long"]
    (log,) = events("log")
    assert (log["level"], log["message"]) == ("warn", f"3 of 4.5 are {ODD}")
    assert log["values"] == [3, 4.5, ODD]
    assert events("span.remote")[0]["trace_id"] == TRACE_ID
    assert [(e["address"], e["bytes"]) for e in events("mem.alloc")] == [("0x1000", 64)]
    assert "1 call that misused the API" in rectrace("dump").stderr


@pytest.mark.parametrize("name", ["values", "relay", "locks"])
def test_text_and_json_of_dump_agree(scene, name):
    scene(name)
    for line, event in zip(lines("dump"), dump(), strict=True):
        words = shlex.split(line)
        fields = dict(word.split("=", 1) for word in words[2 + ("name" in event) :])
        assert words[1] == event["event"]
        for key in fields.keys() & {"span", "address", "bytes", "color", "link", "thread"}:
            assert fields[key] == str(event[key])
        assert fields.keys() - {"t", "dt"} <= event.keys()


def test_trees_show_errors_colours_and_messages(scene):
    scene("values")
    nodes = nodes_of(as_json("tree")["roots"])
    assert nodes[("outer",)]["color"] == "#ff8800" and "errors" not in nodes[("outer",)]
    assert nodes["outer", "inner"]["errors"] == report()["inner"]["errors"] == 1
    assert "inner  (1 failed)" in rectrace("tree").stdout
    for flags in ([], ["--logical"]):
        listed = [line.strip() for line in lines("tree", "--calls", *flags)]
        assert {"real = 0.1", "error: first", "color #ff8800  (of outer)"} <= set(listed)
    marks = as_json("tree", "--calls")["marks"]
    assert len(marks) == len(dump()) - 4


def test_no_value_reaches_the_terminal_as_a_control(scene):
    scene("values", clock="auto")
    commands = ["dump", "tree --calls", "tree --calls --logical", "tree --span 1:1", "report"]
    commands += ["slowest * --explain", "slowest inner", "stacks --during 1:2"]
    for line in commands + [command + " --json" for command in commands]:
        result = rectrace(*line.split())
        text = set(result.stdout + result.stderr) - {"\n"}
        assert not [c for c in text if unicodedata.category(c).startswith("C")], line


@pytest.mark.parametrize(
    "conditions, holds",
    [
        (["number=105"], lambda n: n == 105),
        (["number=0x10"], lambda n: n == 16),
        (["status=503"], lambda n: n % 100 == 0),
        (["status=0"], lambda n: False),
        (["status!=200", "number >= 500"], lambda n: n % 100 == 0 and n >= 500),
        (["number<2.5"], lambda n: n < 2.5),
        (["path=/index*"], lambda n: n % 4 == 0),
        (["path>3"], lambda n: False),
        (["error=*"], lambda n: n % 250 == 7),
    ],
)
def test_where_selects_whole_spans_by_their_last_value(scene, conditions, holds):
    scene("requests")
    flags = [f"--where={condition}" for condition in conditions]
    numbers = [n for n in range(1000) if holds(n)]
    assert [e["value"] for e in dump(*flags) if e.get("name") == "number"] == numbers
    rows = report(*flags)
    assert rows.get("step", {"calls": 0})["calls"] == sum(n % 10 for n in numbers)
    assert "main" not in rows


def test_where_compares_each_type_exactly(scene):
    scene("values")
    for condition in ("real=0.1", "bool=true", "bool=1", f"uint={2**64 - 1}", "int<-5"):
        assert list(report("--where", condition)) == ["inner"], condition
    assert not report("--where", f"uint={2**64 - 2}")
    assert "outer" in report("--where", f"trace_id={TRACE_ID}")


def test_where_takes_a_value_as_dump_prints_it(scene):
    scene("values")
    *_, line = (line for line in lines("dump") if " span.error " in line)
    printed = line[line.index("message=") + len("message=") : line.rindex(" span=")]
    assert printed.startswith('"a \\"b')
    for value in (printed, '"a *"'):
        assert list(report(f"--where=error={value}")) == ["inner"], value
    assert not report('--where=error="a"') and not report("--where=bool=0")


def test_where_sees_a_value_that_was_set_outside_the_window(scene):
    scene("requests")
    (call,) = as_json("slowest", "miss", "--where=number=905")["instances"]
    start = call["start_ticks"]
    rows = report("--where=number=905", "--from", start + 1, "--to", start + 20)
    assert rows["read"]["calls"] == 10


@pytest.mark.parametrize(
    "flag, status, message",
    [
        ("--where=status", 2, "expected KEY=VALUE"),
        ("--where==3", 2, "expected KEY=VALUE"),
        ("--where=status>high", 2, "expected a number"),
        ("--where=statsu=200", 0, "did you mean 'status'"),
        ("--span=seven", 2, "expected a span's ID"),
        ("--span=9:1", 2, "no such thread"),
        ("--span=1:999999", 2, "has no span 999999"),
    ],
)
def test_a_bad_selection_is_named(scene, flag, status, message):
    scene("requests")
    result = rectrace("tree", flag, status=status)
    assert message in result.stderr and result.stdout == ""


def test_a_sample_states_its_rate_everywhere(scene):
    scene("requests", "--sample=request:10")
    for command in (["report"], ["tree"], ["slowest", "request"]):
        assert "Not all traffic: a sample of 1 in 10 request spans" in rectrace(*command).stdout
        facts = as_json(*command)
        assert (facts["sample"], facts["all_traffic"]) == (10, False)
    assert " P99* " in lines("report")[0] and "1 in 10" in lines("report", "--csv")[1]
    assert "1 in 10" in rectrace("dump").stderr and info()["sample"] == 10


def test_only_a_part_of_the_traffic_is_labelled(scene):
    scene("requests")
    assert as_json("report")["all_traffic"] and "*" not in rectrace("report").stdout
    for flag in ("--from=100", "--where=status=200", "--min=3"):
        assert not as_json("report", flag)["all_traffic"]
        assert "p99* " in lines("slowest", "request", flag)[0]
