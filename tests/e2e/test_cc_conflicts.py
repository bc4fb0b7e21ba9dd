"""`rectrace cc` undoes, or refuses by name, a project's flags that would falsify the trace."""

import json
import shlex
from pathlib import Path

import pytest
from harness import PROGRAMS, rectrace, run
from tracing import compilers, tree_of, unsanitized

pytestmark = unsanitized

TWINS = PROGRAMS / "trees" / "twins.c"
BUILD = ["-O2", "-g", "-ffunction-sections", TWINS]


def build(cc, flags, **options):
    return rectrace("cc", cc, *BUILD, *flags.split(), **options).stderr


def assert_true_trace():
    assert tree_of("./a.out") == {"main": 1, "main;launch": 1}
    files = json.loads(rectrace("cover", "--json").stdout)["files"]
    calls = {each["name"]: each["calls"] for file in files for each in file["functions"]}
    assert calls == {"main": 1, "launch": 1, "open_door": 0}


@compilers
@pytest.mark.parametrize(
    "flags",
    [
        "-fuse-ld=gold -Wl,--icf=all",
        "-fuse-ld=lld -Wl,--icf=safe",
        "-fuse-ld=lld -Wl,@options",
        "-fuse-ld=mold -Wl,--icf=all",
        "-B lld -Wl,-O1,--icf=all,-z,now",
        "-B lld -Xlinker -icf=all",
        "-fuse-ld=lld -fuse-ld=bfd",
    ],
)
def test_the_linker_folds_no_functions(cc, flags):
    Path("options").write_text("--icf=all\n")
    Path("lld").mkdir()
    Path("lld/ld").write_text('#!/bin/sh\nexec ld.lld "$@"\n')
    Path("lld/ld").chmod(0o755)
    assert build(cc, flags) == ""
    assert_true_trace()


@pytest.mark.parametrize(
    "cc, flags",
    [
        ("gcc", "-fipa-icf"),
        ("gcc", "-fipa-icf -flto"),
        ("gcc", "-finstrument-functions"),
        ("gcc", "-pg"),
        ("gcc", "-pg -mfentry -mnop-mcount -fno-pie -no-pie"),
        ("gcc", "-mno-fentry -minstrument-return=nop5"),
        ("gcc", "-fpatchable-function-entry=5"),
        ("gcc", "-fpatchable-function-entry=7,2"),
        ("clang", "-finstrument-functions"),
        ("clang", "-finstrument-function-entry-bare"),
        ("clang", "-fpatchable-function-entry=7,2"),
    ],
)
def test_each_call_is_recorded_once_under_its_own_name(cc, flags):
    assert build(cc, flags) == ""
    assert_true_trace()


def test_the_printed_flags_undo_a_second_hook_that_they_were_not_shown():
    ours = shlex.split(rectrace("cc", "--print", "gcc").stdout)
    run("gcc", *BUILD, "-finstrument-functions", *ours)
    assert_true_trace()


@compilers
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_split_stacks_are_switched_off_with_a_warning(cc, linker):
    assert "-fsplit-stack is switched off" in build(cc, f"-fsplit-stack -fuse-ld={linker}")
    assert_true_trace()


@pytest.mark.parametrize(
    "cc, flags",
    [("clang", "-pg"), ("clang", "-Xclang -fmerge-functions"), ("gcc", "-mfentry-name=hook")],
)
def test_what_cannot_be_undone_is_refused_by_name(cc, flags):
    assert f"cannot trace with {flags.split()[-1]}," in build(cc, f"-c {flags}", status=2)
    assert not Path("twins.o").exists()
    rectrace("cc", cc, "-E", *flags.split(), TWINS)
