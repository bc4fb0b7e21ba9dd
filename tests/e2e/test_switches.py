"""Levels, scopes and pauses, at compile time and at run time."""

import errno
import platform
import re
from pathlib import Path

import pytest
from harness import INCLUDE, dump, paths, run
from playing import LANGUAGES, SOURCES, STRICT, events, faults, play, play_unrecorded

REMOVABLE = SOURCES / "removable.c"
HOOKS = pytest.mark.parametrize("hooks", ["gcc", "plain"])


def assembly(cc, text, *flags):
    Path("unit.c").write_text(text)
    done = run(cc, *LANGUAGES[cc], *STRICT, *INCLUDE, *flags, "-S", "-o-", "unit.c")
    return done.stdout


def instructions(text):
    """With labels numbered in order of appearance."""
    numbers = {}
    text = re.sub(r"\.L\w+", lambda label: f".L{numbers.setdefault(label[0], len(numbers))}", text)
    return [line for line in (line.split("#")[0].strip() for line in text.splitlines()) if line]


@pytest.mark.parametrize("switch", ["-DREC_DISABLE", "-DREC_SCOPE_ENABLED=0", "-DREC_MIN_LEVEL=4"])
@pytest.mark.parametrize("cc", LANGUAGES)
def test_probes_that_are_compiled_away_leave_the_uninstrumented_code(cc, switch):
    text = REMOVABLE.read_text()
    bare = "".join(line for line in text.splitlines(True) if not line.endswith("// probe\n"))
    assert "rec_" not in bare
    probed, plain = assembly(cc, text, "-O2", switch), assembly(cc, bare, "-O2")
    if "LEVEL" in switch:  # the optimiser removes these, and may then choose other registers
        probed, plain = (re.sub(r"%\w+", "%", code) for code in (probed, plain))
    assert instructions(probed) == instructions(plain)


@pytest.mark.parametrize("cc", LANGUAGES)
def test_no_symbol_or_name_remains_even_unoptimised(cc):
    text = REMOVABLE.read_text()
    assert not re.findall("rec_|span_|secret|observe", assembly(cc, text, "-O0", "-DREC_DISABLE"))


def test_the_least_level_keeps_what_is_above_it():
    code = assembly("gcc", REMOVABLE.read_text(), "-O2", "-DREC_MIN_LEVEL=REC_DEBUG")
    assert "secret_span" in code and "secret_log" in code and "secret_scope" not in code


@pytest.mark.parametrize("flags", [(), ("-DREC_DISABLE",)])
@pytest.mark.parametrize(
    "probe", ["span_enter(name)", "rec_log(REC_INFO, name)", "rec_frame(name)"]
)
def test_a_name_must_be_a_literal(probe, flags):
    def status(name):
        source = f"#include <librec.h>\nvoid f(const char *name) {{ {probe}; }}"
        source = source.replace("name);", f"{name});")
        command = ["gcc", *INCLUDE, *flags, "-fsyntax-only", "-xc", "-"]
        return run(*command, input=source, status=None).returncode

    assert (status('"name"'), status("name")) == (0, 1)


@pytest.mark.parametrize("switch", ["-UREC_USDT", "-DREC_USDT", "-DREC_DISABLE"])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_probes_in_a_c99_inline_function_draw_no_warning(cc, switch):
    text = REMOVABLE.read_text().replace("int checksum(", "inline int checksum(")
    assembly(cc, text, "-std=c99", switch)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has dialects")
@pytest.mark.parametrize("cc", LANGUAGES)
def test_both_dialects_of_assembly_give_the_same_object(cc):
    def contents(dialect):
        flags = [*LANGUAGES[cc], *STRICT, *INCLUDE, "-O2", "-DREC_USDT", f"-masm={dialect}"]
        run(cc, *flags, "-c", REMOVABLE)
        return run("objdump", "-drs", "removable.o").stdout

    assert contents("intel") == contents("att")


def test_a_level_hides_what_is_below_it_but_not_the_children():
    script = "+debug @debug +a @a log library -a -debug"
    play(script, REC_LEVEL="info")
    assert paths() == {"a": 1, "a;foo_call": 1}
    assert [event["name"] for event in events("span.attr", "log")] == ["key", "{} and {}", "ratio"]
    play(script, REC_LEVEL="warn")
    assert paths() == {"foo_call": 1}
    assert [event["name"] for event in events("span.attr", "log")] == ["ratio"]


@pytest.mark.parametrize(
    "rules, expected",
    [
        ("libfoo", {"foo_call": 1}),
        ("-libfoo", {"a": 1}),
        ("-lib*,foo_*", {"a": 1, "a;foo_call": 1}),
    ],
)
def test_a_filter_matches_scopes(rules, expected):
    play("+a library -a", REC_FILTER=rules)
    assert paths() == expected


def test_settings_change_while_spans_are_open():
    play("+debug level=info +a filter=-a,-b +b -b -a +a -a -debug +debug filter= +b -b -debug")
    assert paths() == {"debug": 1, "debug;a": 1, "b": 1}
    assert faults() == [] and not any(event.get("flags") for event in dump())


def test_a_bad_change_is_refused_and_changes_nothing():
    assert play("level=loud ring=1M sample=0 +a -a") == [f"error {errno.EINVAL}"] * 3
    assert paths() == {"a": 1}
    assert play_unrecorded("level=info") == [f"error {errno.ESRCH}"]


def test_a_span_that_is_open_at_a_pause_keeps_its_values_and_exit():
    play("+a paused=1 +b log @b @a -b -a +b paused=0 +a -a @b -b")
    assert paths() == {"a": 2}
    assert [event["value"] for event in events("span.attr", "log")] == ["a"]
    assert faults() == [] and not any(event.get("flags") for event in dump())


@HOOKS
def test_pauses_inside_traced_functions(hooks):
    play("f( paused=1 g( ) ) g( paused=0 f( +a -a ) ) g( f( paused=1 ) paused=0 f( ) )", hooks)
    assert paths() == {"f": 2, "f;a": 1, "g": 1, "g;f": 2}
    assert faults() == [] and not any(event.get("flags") for event in dump())


@HOOKS
def test_traced_functions_have_the_lowest_level(hooks):
    play("f( +a level=debug g( +b -b ) -a ) f( level=trace g( ) )", hooks)
    assert paths() == {"f": 1, "f;a": 1, "f;a;b": 1, "g": 1}
    assert faults() == []
