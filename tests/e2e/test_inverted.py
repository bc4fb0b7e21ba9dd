"""`tree --inverted`, against figures worked out from `dump --json` and against `report`."""

import collections

import pytest
from golden import FOLDER
from harness import as_json, dump, lines, record, rectrace, report
from scripts import nodes_of, random_script, recursion
from test_parts import printed
from tracing import traced

pytest_plugins = ["commands"]


def inverted(*flags):
    return nodes_of(as_json("tree", "--inverted", *flags)["roots"])


def figures(nodes, unit):
    keys = "calls", f"total_{unit}", f"self_{unit}"
    return {path: [node[key] for key in keys] for path, node in nodes.items()}


def folded(names):
    """A name that is already on the path takes it back to there."""
    path = []
    for name in names:
        path = path[: path.index(name) + 1] if name in path else [*path, name]
    return path


def from_dump(unit, *flags):
    """Each stretch between two events counts for the innermost open call of every name."""
    expected = collections.defaultdict(lambda: [0, 0, 0])
    stacks, times = collections.defaultdict(list), {}
    for event in dump(*flags):
        if event["event"] not in ("span.enter", "span.exit"):
            continue
        thread, stack = event["thread"], stacks[event["thread"]]
        entering = event["event"] == "span.enter"
        now = event[f"t_{unit}"] if entering else stack[-1][2] + event[f"dt_{unit}"]
        for name, chain in {name: chain for name, chain, _ in stack}.items():
            for row in chain:
                row[1] += now - times[thread]
                row[2] += (now - times[thread]) * (name == stack[-1][0])
        times[thread] = now
        if not entering:
            stack.pop()
            continue
        names = (event["name"], *reversed(folded(frame[0] for frame in stack)))
        is_call = "inherited" not in event.get("flags", [])
        chain = [expected[names[:size]] for size in range(1, len(names) + 1) if is_call]
        for row in chain:
            row[0] += 1
        stack.append((event["name"], chain, now))
    return dict(expected)


def check_roots(nodes, *flags):
    rows = report(*flags)
    roots = {path[0]: node for path, node in nodes.items() if len(path) == 1}
    assert roots and roots.keys() == rows.keys()
    for name, root in roots.items():
        shared = [key for key in root if key in rows[name] and key != "flags"]
        assert {key: root[key] for key in shared} == {key: rows[name][key] for key in shared}


def test_callers_come_under_their_callee(cli):
    cli.record("+main +parse +alloc - +alloc - - +emit +alloc - - -")
    assert cli.lines("tree", "--inverted", "--focus", "alloc")[:7] == [
        "TOTAL   SELF  CALLS  OF PARENT       NAME",
        "    3      3      3  27.3% ██▏       alloc",
        "    2      2      2  66.7% █████▍    ├─ parse",
        "    2      2      2   100% ████████  │  └─ main",
        "    1      1      1  33.3% ██▋       └─ emit",
        "    1      1      1   100% ████████     └─ main",
        "",
    ]
    assert as_json("tree", "--inverted").keys() == as_json("tree").keys()


@pytest.mark.parametrize("clock, unit", [("logical", "ticks"), ("auto", "ns")])
def test_every_row_of_recursive_threads_is_as_the_dump_says(cli, clock, unit):
    steps = ["{one", *random_script(1), "}", "{two", *random_script(2), "}"]
    cli.record(steps, clock=clock)
    middle = sorted(event[f"t_{unit}"] for event in dump() if event.get(f"t_{unit}"))
    start, end, least = (
        f"{time}{'ns' * (unit == 'ns')}" for time in (middle[100], middle[-100], 9)
    )
    window = "--from", start, "--to", end
    for flags in (), ("--thread", "two"), ("--hide", "b,c/**"), ("--min", least), window:
        nodes = inverted(*flags)
        assert figures(nodes, unit) == from_dump(unit, *flags), flags
        check_roots(nodes, *flags)


def test_focus_and_depth_choose_rows_and_change_no_figure(cli):
    cli.record(random_script(4))
    whole = figures(inverted(), "ticks")
    assert figures(inverted("--focus", "c,e", "--depth", 3), "ticks") == {
        path: row for path, row in whole.items() if path[0] in "ce" and len(path) <= 3
    }


def test_the_order_is_by_self_time_unless_a_name_is_asked_for(cli):
    cli.record("+main +a +b - - +b - +b - +b - -")

    def order(*flags):
        return [root["name"] for root in as_json("tree", "--inverted", *flags)["roots"]]

    assert order("--hide", "main") == order("--focus", "a,b", "--sort", "self") == ["b", "a"]
    cli.record("+a +b +c - +c - +c - - -")
    assert order() == ["b", "c", "a"]
    assert order("--focus", "*") == order("--sort", "total") == ["a", "b", "c"]


def test_tasks_errors_unwinding_and_the_split_add_up_to_the_report(build):
    record(build("jumble.c"), 1, 3, 5000, "errors", env={"REC_SCHED": "on"})
    check_roots(inverted())
    command = "tree", "--inverted", "--json"
    assert printed(*command, jobs=7) == printed(*command, jobs=1)


def test_a_forked_childs_inherited_spans_are_callers_but_no_calls():
    trace = FOLDER / "valid" / "fork.rtrace"
    unit = "ns" if as_json("tree", trace)["total_ns"] else "ticks"
    assert any("inherited" in event.get("flags", []) for event in dump(trace))
    assert figures(inverted(trace), unit) == from_dump(unit, trace)
    check_roots(inverted(trace), trace)
    total = f"total_{unit}"
    assert as_json("tree", "--inverted", trace)[total] == as_json("tree", trace)[total]


def test_a_callers_row_is_an_estimate_if_its_root_is():
    record(traced("gcc", "-O2", "adaptive.c"), "one_thread", env={"REC_TIMING": "adaptive"})
    rows = report()
    assert rows["tiny"]["estimated"]
    for path, node in inverted().items():
        assert ("estimated" in node.get("flags", [])) == rows[path[0]]["estimated"]


def test_each_place_of_a_call_gets_a_row_under_one_root():
    rectrace("record", "--callers", "--", traced("gcc", "-O0", "parser.c", "lexer.c"))
    (root,) = as_json("tree", "--inverted", "--callers", "--focus", "gc")["roots"]
    calls = as_json("tree", "--calls", "--callers")["calls"]
    places = sorted(call["caller"] for call in calls if call["name"] == "gc")
    assert root["calls"] == 2 and "caller" not in root and len(set(places)) == 2
    assert sorted(child["caller"] for child in root["children"]) == places


def test_deep_recursion_takes_a_few_rows_and_counts_once(cli):
    cli.record(["+main", *recursion(["ping", "pong"], 50_000), "-"])
    nodes = inverted()
    check_roots(nodes)
    assert len(nodes) < 10
    assert nodes["ping", "main"]["calls"] == 1 and nodes["ping", "pong"]["calls"] == 49_999


def test_a_screenful_has_callers_however_flat_the_profile(cli):
    cli.record("+main " + " ".join(f"+f{i} -" for i in range(99)) + " -")
    shown = lines("tree", "--inverted")
    assert len(shown) < 50 and sum("─ main" in line for line in shown) >= 5
    assert shown[-1].startswith("At least")


def test_chains_that_grow_with_the_square_are_cut_and_say_so(cli):
    cli.record(recursion([f"f{i}" for i in range(5000)], 1))
    done = rectrace("tree", "--inverted", "--all")
    assert done.stdout.count("\n") < 220_000 and "(cut)" in done.stdout
    assert "far callers are cut" in done.stderr
    whole = rectrace("tree", "--inverted", "--all", "--focus", "f4999")
    assert "[5000] f0\n" in whole.stdout and whole.stderr == ""


@pytest.mark.parametrize("flags", ["--inverted --calls", "--inverted --logical", "--sort self"])
def test_flags_that_make_no_sense_are_refused(cli, flags):
    cli.record("+main -")
    assert "--inverted" in rectrace("tree", *flags.split(), status=2).stderr
