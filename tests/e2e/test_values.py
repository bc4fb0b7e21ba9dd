"""Every probe that carries values, in each language and under hard conditions."""

import signal
import sys

import pytest
from faults import LOSSY, STALLABLE
from harness import LIBDIR, PROGRAMS, ROOT, SANITIZE, dump, info, paths, record, run
from playing import LANGUAGES, STRICT, events, faults, logical_paths, play
from tracing import compile_traced, unsanitized

CUT = "x" + "é" * 511 + "...[cut]"  # 1,023 bytes: the limit falls inside the next character
EXPECTED = [
    ("span.attr", "int", 1, -7),
    ("span.attr", "unsigned", 2, 2**64 - 1),
    ("span.attr", "least", 2, -(2**63)),
    ("span.attr", "short", 2, -3),
    ("span.attr", "double", 2, 1.5),
    ("span.attr", "float", 2, 0.25),
    ("span.attr", "bool", 2, True),
    ("span.attr", "literal", 2, 'a "b"\n'),
    ("span.attr", "array", 2, "array"),
    ("span.attr", "null", 2, "(null)"),
    ("span.attr", "pointer", 2, 16),
    ("span.attr", "enum", 2, 2),
    ("span.attr", "bits", 2, 5),
    ("span.error", 2, "no luck"),
    ("span.color", 2, "#ff8000"),
    ("log", "plain", 3, "warn", "plain"),
    ("log", "{} of {}", 3, "debug", "1 of two"),
    ("log", "{}" * 8, 3, "error", "12345678"),
    ("counter", "depth", 3, 3),
    ("frame", "video", 3),
    ("mem.alloc", 3, "0x40", 100),
    ("mem.free", 3, "0x40"),
    ("lock.wait", "table", 3, "0x80"),
    ("lock.acquire", "table", 3, "0x80"),
    ("lock.release", "table", 3, "0x80"),
    ("span.attr", "key", 5, "abc"),
    ("log", "got {}", 5, "warn", "got abc"),
    ("counter", "key", 5, -2),
]
KEYS = ("event", "name", "span", "level", "message", "value", "color", "address", "bytes")


def values_program(build, cc="gcc", *flags):
    if SANITIZE and "clang" in cc:
        pytest.skip("needs GCC's sanitizer runtime")
    return build("api/values.c", *LANGUAGES[cc], *STRICT, *flags, cc=cc)


@pytest.mark.parametrize("clock", ["auto", "logical"])
@pytest.mark.parametrize("cc", LANGUAGES)
def test_every_value_comes_back(build, cc, clock):
    done = record(values_program(build, cc), env={"REC_CLOCK": clock})
    assert done.stdout == "3 evaluated, recording\n"
    marks = [event for event in dump() if event.get("span") not in (None, 4)]
    found = [tuple(mark[key] for key in KEYS if key in mark) for mark in marks]
    assert repr(found) == repr(EXPECTED)  # tells True from 1


def test_long_strings_are_cut_between_characters_and_marked(build):
    record(values_program(build))
    attribute, message = [event for event in dump() if event.get("span") == 4]
    assert (attribute["value"], attribute["cut"]) == (CUT, True)
    assert message["values"][:2] == [CUT, CUT] and message["values"][7] == 9 and message["cut"]


def test_nothing_is_evaluated_unless_it_is_recorded(build):
    program = values_program(build)
    assert run(program).stdout == "0 evaluated, idle\n"
    assert record(program, env={"REC_PAUSED": "1"}).stdout == "0 evaluated, idle\n"


def test_an_attribute_after_the_exit_goes_to_no_other_span():
    play("+a --a +a @a -a @a")
    assert [event["span"] for event in events("span.attr")] == [2, 0]


def assert_turns_agree(marks):
    """No mark is torn, and each is in the span of its own turn."""
    numbers = {mark["span"]: mark["value"] for mark in marks if mark["event"] == "span.attr"}
    for mark in (mark for mark in marks if mark["event"] == "log"):
        turn, text = mark["values"]
        assert text == "some text of one length or another"[turn % 30 :]
        assert not mark["span"] or numbers.get(mark["span"], turn) == turn


@pytest.mark.parametrize("clock", ["auto", "logical"])
def test_marks_in_a_tiny_ring_are_kept_or_counted(build, clock):
    settings = {"REC_CLOCK": clock, "REC_RING": "64K", "REC_FULL": "drop"}
    record(build("api/busy.c"), "marks", 30000, env=settings)
    found = events("span.attr", "log", "rec.gap")
    marks = [event for event in found if event["event"] != "rec.gap"]
    assert len(marks) + sum(event.get("marks_lost", 0) for event in found) == 60000
    assert info()["events"] + info()["lost"] == 60000
    assert_turns_agree(marks)


@unsanitized
def test_a_dropped_note_of_a_wait_is_no_lost_mark(build):
    program = build("api/busy.c", *STALLABLE, PROGRAMS / "faults" / "slow_clock.c")
    record(program, "marks", 3000, env={**LOSSY, "REC_CLOCK": "monotonic"})
    lost = sum(gap.get("marks_lost", 0) for gap in events("rec.gap"))
    assert lost and len(events("span.attr", "log")) + lost == 6000


@pytest.mark.parametrize("clock", ["auto", "logical"])
def test_marks_outlive_sigkill(build, clock):
    record(build("api/busy.c"), "kill", 3000, env={"REC_CLOCK": clock}, status=-signal.SIGKILL)
    *marks, last = events("span.attr", "log", "span.error")
    assert (len(marks), last["message"]) == (6000, "about to die")
    assert_turns_agree(marks)


def test_handles_that_no_probe_returned_harm_nothing(build):
    assert record(build("api/busy.c"), "garbage", 2000).stderr == ""
    assert info()["finished"] and paths()["(null)"] == 2
    assert {"the pointer to a value was NULL", "a log message had more than 8 values"} < {*faults()}


def check_owners(**more):
    assert faults() == []
    values = {event["name"]: event["value"] for event in events("span.attr")}
    expected = {"view": "bc", "empty": "", "shade": 7, "nothing": 0, "step": 2, **more}
    assert values == {**expected, "long": "x" * 1024 + "...[cut]"}
    assert [event["message"] for event in events("span.error")] == ["it threw"]


@pytest.mark.parametrize("cc", ["g++", pytest.param("clang++", marks=unsanitized)])
def test_cxx_owners_end_their_handles(build, cc):
    record(build("api/owners.cc", "-std=c++17", *STRICT, cc=cc))
    check_owners()
    names = ["request", "request;thrower", "request;task", "request;linked", "after"]
    assert logical_paths() == dict.fromkeys(names, 1)
    assert not any(event.get("flags") for event in events("span.exit"))


@pytest.mark.slow
def test_cxx_owners_among_traced_functions():
    source = ROOT / "tests/programs/api/owners.cc"
    record(compile_traced("gcc", "-std=c++17", "-O0", source, output="owners"))
    check_owners(exception="std::runtime_error")
    assert not [path for path in paths() if ";rec::" in path]


@unsanitized
def test_the_python_example():
    script = ROOT / "examples" / "from_python.py"
    run(sys.executable, script, env={"LD_LIBRARY_PATH": LIBDIR})
    assert paths() == {"count_words": 1, "count_words;line": 3}
    assert [event["value"] for event in events("span.attr")][:2] == ["the quick brown fox", 4]
    assert [event["message"] for event in events("log")] == ["9 words in 3 lines"]
