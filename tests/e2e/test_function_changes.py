"""The filter, the level or a pause may find threads inside any function."""

import pytest
from harness import paths, record, rectrace, report
from tracing import compilers, levels, traced

OFF_AND_ON = [("paused", "on", "off"), ("level", "info", "trace"), ("filter", "-*", "")]
FILTERS = ("filter", "-b", "-c,-hot", "", "-a,-d", "-*", "c/**", "-b/**", "-b,-c,-d", "a,d")
TRUE_PATHS = ["spin;a;b;c;d;hot", "spin;a;after", "main;at_random"]


def assert_every_call_ended_by_its_own_exit():
    assert {name for name, row in report().items() if row["open"] or row["unwound"]} == set()
    assert "rec.stray" not in rectrace("tree").stderr


@compilers
@levels
@pytest.mark.parametrize("change", OFF_AND_ON, ids=str)
def test_calls_that_are_open_at_a_change_end_where_they_did(cc, level, change):
    assert record(traced(cc, level, "changes.c"), "in_order", *change).stderr == ""
    assert {path.removeprefix("main;in_order;"): n for path, n in paths().items()} == {
        "main": 1,
        "main;in_order": 1,
        "jumps": 1,
        "jumps;turns": 1,
        "nest": 1,
        "nest;nest": 1,
        "nest;nest;after": 1,
        "nest;after": 3,
        "turns_and_jumps": 1,
        "after": 3,
    }
    assert_every_call_ended_by_its_own_exit()


@compilers
def test_an_unsampled_call_ends_when_sampling_does(cc):
    record(
        traced(cc, "-O2", "changes.c"), "unsampled", "sample", "1", env={"REC_SAMPLE": "sampled:2"}
    )
    assert paths()["main;unsampled;after"] == 2
    assert_every_call_ended_by_its_own_exit()


def is_within(path, whole):
    names = iter(whole.split(";"))
    return all(name in names for name in path.split(";"))


@compilers
@pytest.mark.parametrize("change", [OFF_AND_ON[0], FILTERS], ids=lambda change: change[0])
def test_changes_under_running_threads_invent_no_parent(cc, change):
    record(traced(cc, "-O2", "changes.c"), "at_random", *change)
    tree = paths()
    assert TRUE_PATHS[0] in tree or TRUE_PATHS[0].removeprefix("spin;") in tree
    assert [path for path in tree if not any(is_within(path, true) for true in TRUE_PATHS)] == []
    assert_every_call_ended_by_its_own_exit()
