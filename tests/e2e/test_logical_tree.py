import collections
from pathlib import Path

import pytest
from forge import EXIT, MARK, WORK, chunk, entry, log, mark, trace
from harness import BUILD, ROOT, SANITIZER, as_json, dump, info, rectrace
from scripts import nodes_of
from tracing import compile_traced, unsanitized

pytest_plugins = ["commands"]

EXAMPLES = BUILD / "examples"
clocks = pytest.mark.parametrize("clock", ["auto", "logical"])
swaps_stacks = pytest.mark.skipif(bool(SANITIZER), reason="sanitizers do not follow swapcontext")


def calls(*flags):
    nodes = nodes_of(as_json("tree", *flags)["roots"])
    return {"/".join(path): node["calls"] for path, node in nodes.items()}


@clocks
def test_work_is_followed_to_another_thread_and_back(scene, clock):
    scene("relay", clock=clock)
    chain = ["", "/middle", "/middle/work", "/middle/last", "/middle/last/work"]
    assert calls("--logical") == {"loop": 4, "loop/idle": 3} | {
        "loop/request" + path: 3 for path in chain
    }
    assert calls("--logical", "--where=number=1") == {"request" + path: 1 for path in chain}
    assert calls("--logical", "--focus=request", "--depth=2") == {"request": 3, "request/middle": 3}
    assert calls("--logical", "--hide=request/**") == {"loop": 4, "loop/idle": 3}
    assert "loop/middle/last" in calls("--logical", "--hide=request")
    assert "loop/last" in calls("--logical", "--thread=1") and "loop/last" in calls()

    logical, physical = as_json("tree", "--logical"), as_json("tree")
    unit = "total_ticks" if clock == "logical" else "total_ns"
    assert logical[unit] == physical[unit]
    assert logical["roots"][0][unit] == physical["roots"][0][unit]
    assert "recursion" not in logical["roots"][0]


@clocks
def test_each_job_of_a_pool_is_under_its_own_photo(clock):
    rectrace("record", "--clock", clock, EXAMPLES / "thread_pool")
    assert calls() == {"photo": 50, "tile": 400, "tile/paint": 400, "tile/checksum": 400}
    listed = as_json("tree", "--calls", "--logical")["calls"]
    tile = [(2, "tile"), (3, "paint"), (3, "checksum")]
    assert [(call["depth"], call["name"]) for call in listed] == ([(1, "photo")] + tile * 8) * 50
    assert calls("--logical", "--span=1:7")["photo/tile"] == 8
    assert as_json("report")["memory"]["never_freed_bytes"] == 0


def fiber_trees(*flags):
    """Each fiber's calls in order, by its number."""
    listing = as_json("tree", "--calls", "--focus=fiber", *flags)
    numbers = {m["thread"]: m["value"] for m in listing["marks"] if m.get("name") == "number"}
    trees = collections.defaultdict(list)
    for call in listing["calls"]:
        assert "flags" not in call
        trees[numbers[call["thread"]]].append((call["depth"], call["name"]))
    return trees


@swaps_stacks
@clocks
def test_100_fibers_on_four_threads_give_the_exact_tree_for_each(clock):
    result = rectrace("record", "--clock", clock, EXAMPLES / "fibers")
    assert "warning" not in result.stderr and info()["tasks"] == 100
    page = [(2, "page"), (3, "fetch"), (3, "decode")]
    expected = {number: [(1, "fiber")] + page * (1 + number % 5) for number in range(100)}
    assert fiber_trees() == fiber_trees("--logical") == expected
    assert calls("--logical")["crawl/fiber/page/decode"] == 300


@unsanitized
def test_traced_functions_go_with_their_fiber():
    program = compile_traced("gcc", "-O0", ROOT / "examples" / "fibers.c", output="fibers")
    assert "warning" not in rectrace("record", program).stderr
    inside = calls("--hide=page")
    assert inside["fiber/run_fiber/load_page/yield"] == 300
    assert not [path for path in inside if "load_page" in path and not path.startswith("fiber/")]


@swaps_stacks
def test_running_and_suspended_time_are_apart():
    rectrace("record", EXAMPLES / "fibers")
    stacks, since, suspended = collections.defaultdict(list), {}, collections.Counter()
    for event in dump():
        thread, stack = event["thread"], stacks[event["thread"]]
        if event["event"] == "span.enter":
            stack.append(event["name"])
        elif event["event"] == "span.exit":
            stack.pop()
        elif event["event"] == "task.suspend":
            since[thread] = event["t_ns"]
        elif event["event"] == "task.resume":
            suspended.update({name: event["t_ns"] - since[thread] for name in stack})
    assert set(suspended) == {"fiber", "page", "fetch"}
    for path, node in nodes_of(as_json("tree", "--logical")["roots"]).items():
        assert node.get("suspended_ns", 0) == suspended[path[-1]]
        assert node.get("running_ns", node["total_ns"]) == node["total_ns"] - suspended[path[-1]]
    for row in as_json("report")["spans"]:
        assert row["suspended_ns"] == suspended[row["name"]]
    assert "RUNNING  SUSPENDED" in rectrace("tree").stdout


@swaps_stacks
def test_fibers_that_are_not_tasks_draw_a_warning():
    rectrace("record", EXAMPLES / "fibers", "--no-tasks")
    complaint = rectrace("tree").stderr
    assert "warning" in complaint and "fibers" in complaint and "rec_task_begin" in complaint


@pytest.mark.sanitized
def test_a_link_that_is_made_again_while_it_is_taken_keeps_its_first_maker():
    made, taken = (mark(kind, values=b"\0\1") for kind in (32, 33))
    codes = (WORK, MARK, EXIT, MARK, MARK, WORK + 1, EXIT)
    job = log(entry("Site", id=3, name=b"job"))
    Path("trace.rtrace").write_bytes(trace(job, chunk(codes, [made, taken, made], next_id=3)))
    assert calls("--logical") == {"work": 1, "work/job": 1}
    assert rectrace("tree", "--calls", "--logical").stdout.count("job") == 1
