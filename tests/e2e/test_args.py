"""--args records arguments and results, and `diff --values` compares them."""

import json
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from attaching import Target, attached, changed_code
from harness import as_json, dump, paths, record, rectrace, run
from instrumenting import CACHE, instrument, needs_instrumenting, plain
from tracing import traced_case

pytestmark = needs_instrumenting

SOURCE = "args/values.c"
REMARKS = ("(not known)", "(optimized out)")
KINDS = [(cc, hooks) for cc in ("gcc", "clang") for hooks in ("rebuilt", "plain")]
kinds = pytest.mark.parametrize("cc, hooks", KINDS)


def built(cc="gcc", hooks="plain", level="-O2"):
    if hooks == "rebuilt":
        return traced_case(cc, SOURCE, level, "-pthread")
    return plain(SOURCE, level, cc=cc)


def calls(*traces):
    """The values of each call, by the function's name."""
    found, spans = {}, {}
    for event in dump(*traces):
        if event["event"] == "span.enter":
            spans[event["thread"], event["id"]] = values = {}
            found.setdefault(event["name"], []).append(values)
        elif event["event"] == "span.attr":
            spans[event["thread"], event["span"]][event["name"]] = event["value"]
    return found


def captured(args, program, *words, flags="", **options):
    said = instrument(f"--instrument main {flags} --args {args}", program, *words, **options)
    assert "--args" not in said.stderr
    return calls()


def true_or_silent(values, wanted):
    return values.keys() == wanted.keys() and all(
        v in (wanted[k], *REMARKS) for k, v in values.items()
    )


@kinds
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_every_kind_of_value(cc, hooks, level):
    found = captured("*", built(cc, hooks, level), "kinds")
    (integers,) = found["integers"]
    # Optimizing, Clang says where a bool is only after it has cut it to one bit.
    assert integers.pop("h") is True or (cc, level) == ("clang", "-O2")
    assert list(integers.values()) == [
        -1,
        255,
        -300,
        4 * 10**9,
        -5 * 10**9,
        2**64 - 1,
        -7,
        -5 * 10**9,
    ]
    assert list(integers) == [*"abcdefg", "return"]
    assert found["floats"] == [{"x": 1.5, "n": 3, "y": -2.25, "tiny": 2.0**-140, "return": 3.0}]
    assert found["paint"] == [{"known": "RED", "other": 7, "return": "BLUE"}]
    hidden = dict.fromkeys(["pair", "big", "wide", "return"], "(not shown)")
    assert found["after_structures"] == [{**hidden, "last": 7}]
    assert [call["key"] == "0x0" for call in found["look_up"]] == [False, True]
    assert true_or_silent(found["changes_at_once"][0], {"n": 1, "m": 2, "return": 0})
    assert found["ends_in_libc"] == [{"digits": "12", "return": -1}]
    assert found["callee"] == [{"n": 40, "return": 41}]
    assert found["ends_in_callee"] in ([{"n": 4, "return": end}] for end in (41, "(tail call)"))

    first = found["departs"][0]
    assert true_or_silent(first, {"unused": 2, "fixed": 3, "wanted": 41, "return": 41})
    assert first["wanted"] == 41 and first["unused"] == (2 if level == "-O0" else "(optimized out)")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_the_tree_of_a_rebuilt_program_stays_as_it_was(cc):
    record(built(cc, "rebuilt"), "kinds")
    wanted = paths()
    instrument("--args *", built(cc, "rebuilt"), "kinds")
    assert paths() == wanted


@kinds
def test_paths(cc, hooks):
    wanted = {
        "key->kind": 9,
        "key->delta": -3,
        "key->color": "RED",
        "key->ptr/string": "first",
        "key->name": "one",
        "key->next->name": "abcdefgh",
        "key->next->next": "0x0",
        "key->next->next->kind": "(null)",
        "key->numbers[1]": -5,
    }
    whole = "after_structures:pair.weight:pair.high:big.b:return.c"
    args = f"look_up:{':'.join(wanted)},look_up:pattern=words[1],{whole}"
    found = captured(args, built(cc, hooks, "-O0"), "kinds")
    keys = [key.removesuffix("/string") for key in wanted]
    assert found["look_up"] == [
        {**dict(zip(keys, wanted.values())), "pattern": "user:*"},
        {**dict.fromkeys(keys, "(null)"), "pattern": "user:*"},
    ]
    assert found["after_structures"] == [
        {"pair.weight": 0.5, "pair.high": 2, "big.b": 4, "return.c": 5}
    ]
    assert found["integers"] == [{}]
    for condition in ("key->ptr=first", "key->delta<0", "key->kind>8"):
        assert sum(paths("--where", condition).values()) == 1


def test_a_bad_pointer_harms_nothing():
    done = instrument("--args text:s", built(hooks="rebuilt"), "texts")
    assert done.stdout == "1\n"
    bad, cut = "(unreadable)", "...[cut]"
    wanted = ["plain", "", "(null)", bad, bad, "xxx" + cut, "x" * 256 + cut, "xx"]
    assert [call["s"] for call in calls()["text"]] == wanted


@pytest.mark.parametrize("cc, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")])
def test_classes(cc, level):
    args = "shop::*,shop::Cart::describe:this->id,shop::pay:cart.limit"
    found = captured(args, traced_case(cc, "args/classes.cc", level, "-std=c++17"))
    by_word = {
        name.split("(")[0].split("[")[0].split("::")[-1]: each for name, each in found.items()
    }
    assert by_word["Cart"][0]["limit"] == 500
    assert by_word["describe"][0].items() >= {"size": "large", "count": 3, "this->id": 11}.items()
    paid = [(call["cart.limit"], call["cents"], call.get("return")) for call in by_word["pay"]]
    assert paid == [(500, -1, None), (500, 99, 99)]


def test_a_separate_debug_file_and_none():
    shutil.copy(built(), "program")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", "program", "program.debug")
    run("objcopy", "--strip-debug", "program", "symbols")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
    instrument("--instrument main --args paint", "./program", "kinds")
    assert calls()["paint"] == [{"known": "RED", "other": 7, "return": "BLUE"}]

    args = "floats:x=farg1/float:arg1/int:return/float,integers:g=arg7/int,look_up:w=arg2[1]/string"
    found = captured(args, "./symbols", "kinds")
    assert found["floats"] == [{"x": 1.5, "arg1": 3, "return": 3.0}]
    assert found["integers"] == [{"g": -7}] and found["look_up"][0] == {"w": "user:*"}
    said = instrument("--instrument main --args paint", "./symbols", "kinds").stderr
    assert "in paint, it has no debug information" in said
    Path("program.debug").unlink()
    assert (
        "program is stripped"
        in instrument("--instrument main --args paint", "./program", "kinds").stderr
    )


@kinds
def test_library_calls(cc, hooks):
    args = "open,getenv,strtod:return,getpgid:pid=arg1/int:return/int"
    found = captured(args, built(cc, hooks), "library", flags="--libcalls")
    assert found["open"] == [{"path": "/no/such/file", "flags": 1, "return": -1}]
    assert found["getenv"] == [{"name": "PLANET", "return": "Mars"}] * 2
    assert found["strtod"] == [{"return": 2.5}] and found["getpgid"] == [{"pid": -2, "return": -1}]


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--instrument main --args pain", "no function has that name; did you mean 'paint'?"),
        ("--instrument main --args zz*", "no function has that name"),
        ("--args paint", "paint is in values, which is not traced; add --instrument values"),
        ("--instrument main --args open", "values calls open in another module; add --libcalls"),
        ("--libcalls --args getpgid", "in getpgid, it has no debug information"),
        ("--libcalls --args open:pth", "it has no parameter 'pth'; did you mean 'path'?"),
        ("--instrument main --args look_up:z", "no parameter 'z'; there are key, words, return"),
        ("--instrument main --args look_up:key->nme", "object has no member 'nme'; did you mean"),
        ("--instrument main --args look_up:key->ptr->a", "is asked of a void *"),
        ("--instrument main --args paint:known[1]", "no array or pointer"),
        ("--instrument main --args floats:n/string", "cannot be read as string"),
    ],
)
def test_a_request_that_serves_nothing_is_explained(flags, cause):
    said = instrument(flags, built(), "kinds").stderr
    assert said.count("--args '") == 1 and cause in said


@pytest.mark.parametrize("args", [",", ":a", "f:", "f:a->", "f:a[x]", "f:a/text", "f:=a", "f:a+1"])
def test_a_bad_request_is_refused(args):
    assert "--args" in instrument(f"--args {args}", built(), "kinds", status=2).stderr
    assert not Path("trace.rtrace").exists()


def check_steps(found):
    """Any value may be missing, but those of one call agree. Returns the whole calls of `twice`."""
    for call in found.get("half", []):
        assert call.get("name", "step") == "step"
        assert "n" not in call or call.get("return", call["n"] / 2) == call["n"] / 2
    for call in found.get("twice", []):
        assert (
            len({value * {"n": 2, "negated": -2, "return": 1}[k] for k, value in call.items()}) < 2
        )
    return [call["n"] for call in found.get("twice", []) if len(call) == 3 and call["n"] < 10**6]


@pytest.mark.parametrize(
    "flags, env",
    [
        ("--ring 64K", {}),
        ("--clock logical", {}),
        ("--clock monotonic", {}),
        ("--timing adaptive", {}),
        ("--callers", {}),
        ("--sched", {}),
        ("--keep 16M", {}),
        ("", {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}),
    ],
)
def test_threads_and_signal_handlers_keep_every_value(flags, env):
    found = captured("twice,half", built(hooks="rebuilt"), "many", 1500, flags=flags, env=env)
    assert sorted(check_steps(found)) == sorted(2 * list(range(1500)))


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--full drop --ring 64K", "--mute auto", "--timing adaptive"])
def test_no_value_goes_to_another_call_when_hot(flags):
    assert check_steps(captured("twice,half:n:return", built(), "many", 8000, flags=flags))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_hidden_and_unsampled_calls_have_no_values(cc):
    program = built(cc, "rebuilt")
    found = captured("twice,half", program, "many", 100, flags="--filter=-half")
    assert "half" not in found and len(check_steps(found)) == 200
    found = captured("twice", program, "many", 1000, flags="--sample twice:10")
    assert 0 < len(check_steps(found)) < 1000 and all(len(call) == 3 for call in found["twice"])


@kinds
def test_a_plug_in_that_is_loaded_twice(cc, hooks):
    flags = ["-O0", "-shared", "-fPIC"]
    library = (
        traced_case(cc, SOURCE, *flags) if hooks == "rebuilt" else plain(SOURCE, *flags, cc=cc)
    )
    script = """import ctypes, _ctypes, sys
for n in 1, 2:
    library = ctypes.CDLL(sys.argv[1])
    library.twice(n, -n)
    _ctypes.dlclose(library._handle)"""
    instrument("--instrument values --args twice", sys.executable, "-c", script, library)
    assert check_steps(calls()) == [1, 2]


def test_a_child_and_a_killed_process():
    instrument("--instrument main --args twice", built(), "fork", 5)
    assert len(list(Path().glob("*.rtrace"))) == 2 and check_steps(calls()) == [5, 5]
    instrument("--instrument main --args text", built(), "kill", 5, status=-signal.SIGKILL)
    assert calls()["text"] == [{"s": "kill", "return": "done"}]


@kinds
def test_attach(cc, hooks, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE["XDG_CACHE_HOME"]))
    with Target(built(cc, hooks, "-O0"), "serve") as target:
        for args, letter, wanted in [
            ("twice", "a", {"n": 97, "negated": -97, "return": 194}),
            ("twice:negated", "b", {"negated": -98}),
            ("half", "c", {}),
        ]:
            with attached(target.pid, "--args", args):
                target.do(letter)
            assert calls()["twice"] == [wanted]
        assert hooks == "rebuilt" or not changed_code(target.pid)
        assert target.do("d") == "200" and target.finish() == (0, "")


def test_a_recording_after_one_with_callers_keeps_every_value():
    program = traced_case("gcc", "args/restart.c", "-O2")
    instrument("--args twice", program, env={"REC_CALLERS": "on"})
    assert calls("second")["twice"] == [{"n": n, "return": 2 * n} for n in range(3)]


def test_diff_compares_values_on_request():
    for name, number in [("a", 4), ("again", 4), ("b", 6)]:
        instrument(f"--instrument main --args twice,look_up -o {name}", built(), "step", number)
    assert as_json("diff", "a", "b")["result"] == "same"
    assert as_json("diff", "--values", "a", "again")["values"] == 6
    said = rectrace("diff", "--values", "a", "b", status=1).stdout
    assert re.search(r"(?s)Both are in.*twice.*goes on with\n +n=4\n.*goes on with\n +n=6\n", said)
    found = json.loads(rectrace("diff", "--values", "--all", "--json", "a", "b", status=1).stdout)
    (difference,) = found["differences"]
    assert [token["value"] for token in difference["b"]["next"]] == ["6", "-6", "12"]

    instrument("--instrument main -o bare", built(), "step", 4)
    assert (
        "neither run has a value" in rectrace("diff", "--values", "bare", "bare", status=2).stdout
    )


@kinds
def test_slowest_names_the_key_of_each_slow_request(cc, hooks):
    source = "why_slow.c"
    program = (
        traced_case(cc, source, "-O0", "-pthread")
        if hooks == "rebuilt"
        else plain(source, "-O0", cc=cc)
    )
    keys = [call["key"] for call in captured("request", program)["request"]]
    assert keys == 100 * ["fast"] + ["cpu", "sleep", "lock"]
    said = rectrace("slowest", "request", "--limit", 103).stdout
    assert re.findall(r"key=(?!fast)(\w+)", said).count("lock") == 1
