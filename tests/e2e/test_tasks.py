"""Tasks, links and W3C trace context."""

import re

import pytest
from harness import dump, info, paths, record
from playing import events, faults, logical_paths, play, play_unrecorded

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
HEADER = f"00-{TRACE}-{PARENT}-01"


def inferred():
    return [(event["name"], *event["flags"]) for event in dump() if event.get("flags")]


def test_a_task_moves_between_threads_with_its_open_spans():
    play("+request begin:t +a suspend:t +b -b -request thread( +b resume:t @t @a -a end:t -b )")
    assert paths() == {"request": 1, "request;b": 1, "t": 1, "t;a": 1, "b": 1}
    assert logical_paths()["request;t;a"] == 1
    assert [event["span"] for event in events("span.attr")] == [1, 2]
    assert len({event["on"] for event in events("task.resume")}) == 2
    assert faults() == inferred() == []


def test_tasks_nest():
    play("begin:t begin:u +a suspend:u +b resume:u -a end:u -b end:t +b -b")
    assert logical_paths() == {"t": 1, "t;u": 1, "t;u;a": 1, "t;b": 1, "b": 1}
    assert faults() == inferred() == []


@pytest.mark.parametrize("hooks", ["gcc", "plain"])
def test_traced_functions_belong_to_the_running_task(hooks):
    play("f( begin:t g( suspend:t g( ) resume:t f( ) ) end:t g( ) )", hooks)
    assert paths() == {"f": 1, "f;g": 2, "t": 1, "t;g": 1, "t;g;f": 1}
    assert faults() == inferred() == []


def test_many_short_tasks_share_a_ring():
    play("+request 5000( begin:t +a -a end:t ) -request", REC_RING="64K")
    assert logical_paths() == {"request": 1, "request;t": 5000, "request;t;a": 5000}


def test_short_tasks_in_a_full_ring_are_kept_or_counted():
    play(
        "+request 20000( begin:t +a suspend:t +b -b resume:t -a end:t ) -request",
        REC_RING="64K",
        REC_FULL="drop",
    )
    assert info()["events"] + info()["lost"] == 120002
    named = {path for path in paths() if "unknown" not in path}
    assert named <= {"request", "request;b", "t", "t;a"}


def test_a_suspended_task_can_be_ended():
    play("begin:t +a suspend:t end:t +b -b")
    assert (paths(), faults(), inferred()) == ({"t": 1, "t;a": 1, "b": 1}, [], [("a", "unwound")])


def test_a_thread_that_exits_inside_tasks_leaves_them_suspended():
    play("thread( begin:t +a begin:u quit ) end:u resume:t +b -b -a end:t")
    assert logical_paths() == {"t": 1, "t;a": 1, "t;a;u": 1, "t;a;b": 1}
    assert faults() == inferred() == []


@pytest.mark.parametrize(
    "script, complaint",
    [
        ("begin:t resume:t end:t", "resumed while it was running"),
        ("begin:t end:t resume:t", "after its end"),
        ("begin:t end:t begin:u end:t end:u", "ended twice"),
        ("begin:t thread( end:t ) end:t", "ran elsewhere"),
        ("begin:t suspend:t suspend:t end:t", "suspended where it was not running"),
        ("begin:t begin:u suspend:t end:u end:t", "suspended where it was not running"),
        ("begin:t +a suspend:t -a end:t", "stray"),
    ],
)
def test_misuse_is_reported_and_ignored(script, complaint):
    play(f"+request {script} +b -b -request")
    assert [complaint in fault for fault in faults()] == [True]
    assert paths()["request;b"] == 1


def test_a_task_that_began_in_a_pause_has_its_own_stack():
    begun = "begin:t suspend:t begin:u suspend:u begin:v end:v"
    play(
        f"{begun} paused=0 resume:t +a suspend:t resume:u +b suspend:u resume:t -a end:t "
        "resume:u -b end:u",
        REC_PAUSED=1,
    )
    assert paths() == {"a": 1, "b": 1}
    assert faults() == inferred() == [] and info()["threads"] <= 3


def test_a_task_lasts_through_a_restart():
    play("begin:t +a suspend:t stop start resume:t +b -b @a -a end:t begin:u end:u")
    assert paths() == {"t": 1, "t;a": 1, "b": 1, "u": 1}
    assert faults() == []


def test_a_child_forked_inside_a_task_goes_on_in_it():
    assert (
        play("begin:u suspend:u +b begin:t +a fork( +c -c -a end:t end:u -b ) -a end:t end:u -b")
        == []
    )
    assert paths()["t;a;c"] == 1
    assert faults() == []


def test_nothing_happens_without_a_recording():
    script = "begin:t make:l suspend:t link:l remote: give:remote -remote unlink:l resume:t end:t"
    assert play_unrecorded(script) == ["none"]


@pytest.mark.sanitized
def test_signal_handlers_among_task_switches(build):
    tasks, handled = map(int, record(build("api/busy.c"), "signals", 10000).stdout.split())
    tree = paths()
    in_handlers = sum(tree.pop(path) for path in list(tree) if path.endswith("handler"))
    assert tree == {"job": tasks, "job;held": tasks, "job;held;step": 3 * tasks}
    assert handled and 2 * in_handlers + info()["lost"] == 2 * handled


@pytest.mark.sanitized
def test_settings_change_among_task_switches(build):
    record(build("api/busy.c"), "changes", 20000)
    order = ["job", "held", "step", "handler"]
    for names in (path.split(";") for path in paths()):
        assert names == [name for name in order if name in names]
    assert faults() == inferred() == []


def test_links_nest_and_can_be_used_again():
    made = "+a make:l -a +request make:m -request"
    play(f"{made} thread( link:l +b -b link:m +b -b unlink:m +b -b unlink:l +b -b link:l +b -b )")
    assert logical_paths() == {"a": 1, "a;b": 3, "request": 1, "request;b": 1, "b": 1}


def test_a_lost_unlink_gives_no_span_a_false_parent(build):
    settings = {"REC_CLOCK": "logical", "REC_RING": "64K", "REC_FULL": "drop"}
    record(build("api/busy.c"), "links", 2_000_000, env=settings)
    assert set(logical_paths()) - {"linked"} == {"maker", "maker;linked", "loose"}


@pytest.mark.parametrize("header", [HEADER, f" {HEADER}\r\n", f"07{HEADER[2:]}-more"])
def test_a_good_traceparent_is_the_parent(header):
    play(f"'remote:{header}' -remote")
    [remote] = events("span.remote")
    assert (remote["trace_id"], remote["parent_id"]) == (TRACE, PARENT)


BAD_HEADERS = [
    "",
    HEADER[:-1],
    HEADER + "0",
    HEADER + "-more",
    HEADER.upper(),
    "ff" + HEADER[2:],
    "07" + HEADER[2:] + "more",
    HEADER.replace(TRACE, "0" * 32),
    HEADER.replace(PARENT, "0" * 16),
    HEADER.replace("-", "_"),
    HEADER[:-1] + "g",
]


def test_a_bad_traceparent_begins_a_new_trace():
    play(" ".join(f"remote:{header} -remote" for header in BAD_HEADERS))
    remotes = events("span.remote")
    assert len({remote["trace_id"] for remote in remotes} - {TRACE}) == len(BAD_HEADERS)
    assert not any(remote.get("parent_id") for remote in remotes)


def test_the_trace_goes_on_through_children_tasks_and_links():
    inside = "+a give:a give:a -a begin:t suspend:t make:l"
    later = "thread( resume:t give:t end:t link:l +b give:b -b unlink:l +b give:b -b )"
    headers = play(f"remote:{HEADER} {inside} -remote {later}")
    fields = [
        re.fullmatch("00-([0-9a-f]{32})-([0-9a-f]{16})-01", text).groups() for text in headers
    ]
    assert [trace == TRACE for trace, _ in fields] == [True] * 4 + [False]
    assert fields[0] == fields[1] and len({span for _, span in fields}) == 4
    assert [(mark["trace_id"], mark["span_id"]) for mark in events("span.traceparent")] == fields
