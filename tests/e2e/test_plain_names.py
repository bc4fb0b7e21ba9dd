"""Names, coverage and plans in real traces of programs that were not rebuilt."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import RECTRACE, ROOT, as_json, info, paths, rectrace, report, run
from tracing import traced, unsanitized, x86_64_only

pytestmark = [x86_64_only, unsanitized]
CALLS = {"main": 1, "work": 1, "neighbour": 1, "split": 3, "never": 0}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.getcwd())


@pytest.fixture
def program(build):
    return build("functions/unpatchable.c", link=[])


def instrument(program, *flags):
    return rectrace("record", "--instrument", Path(program).name, *flags, "--", program)


def skipped(*arguments):
    return [each["name"] for plan in info(*arguments)["instrumented"] for each in plan["skipped"]]


def covered(*flags):
    coverage = as_json("cover", *flags)
    assert coverage["complete"] and coverage["skipped"] == 1
    return {each["name"]: each["calls"] for file in coverage["files"] for each in file["functions"]}


def test_a_program_with_no_probes_is_told_of_the_flag(program):
    assert "`rectrace record --instrument all`" in rectrace("record", "--", program).stderr


def test_record_says_once_what_was_skipped_and_which_rules_name_it(program):
    errors = instrument(program, "--filter", "cramped/**,work,-cramped").stderr
    assert len(re.findall(r"skipped 1 of \d+ functions", errors)) == 1
    assert re.findall(r"rule '(.*)' matches cramped, which", errors) == ["cramped/**"]
    assert "skipped" not in rectrace("tree").stderr


def test_cover_leaves_out_the_skipped_and_the_imports_and_joins_parts(program):
    instrument(program, "--libcalls")
    assert report()["split.part.0"]["calls"] == 2 and "puts" in report()
    assert covered() == CALLS
    text = rectrace("cover", "--lcov", "all.info").stdout
    assert (
        "Never ran" in text and "function never" in text and "Cannot tell about 1 function" in text
    )
    assert "FNDA:3,split" in Path("all.info").read_text()


def test_a_stripped_program_is_covered_by_offset_or_by_its_debug_file(program):
    run("strip", "-o", "bare", program)
    run("objcopy", "--only-keep-debug", program, "symbols")
    offsets = dict(re.findall(r"0*(\w+) \w (\S+)", run("nm", program).stdout))
    instrument("./bare")
    by_name = {offsets[name.removeprefix("bare+0x")]: n for name, n in covered().items()}
    assert by_name == CALLS | {"split": 2, "split.part.0": 2}
    assert covered("--debug-dir", "symbols") == CALLS
    assert skipped("--debug-dir", "symbols") == ["cramped"]
    named = paths("--debug-dir", "symbols")
    Path("bare").unlink()
    assert as_json("cover")["needs_binary"] and "is gone" in rectrace("cover").stderr
    instrument(program)
    assert paths() == named


def test_diff_compares_a_plain_build_with_a_rebuilt_one():
    source, date = str(ROOT / "examples" / "weekday.c"), "2024-02-29"
    run("gcc", "-o", "weekday", source)
    rectrace("record", "-o", "a.rtrace", "--instrument", "weekday", "--", "./weekday", date)
    rectrace("record", "-o", "b.rtrace", "--", traced("gcc", "-O0", source), date)
    assert "the same" in rectrace("diff", "a.rtrace", "b.rtrace").stdout


@pytest.mark.parametrize("flags", [[], ["--keep", "1M"]], ids=str)
def test_plans_are_in_live_reads_snapshots_and_recovered_traces(program, flags):
    command = [RECTRACE, "record", "--instrument", program.name, *flags, "--", program, "wait"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with subprocess.Popen(command, **pipes) as recording:
        recording.stdout.readline()
        assert skipped() == ["cramped"]
        pid = info()["traces"][0]["pid"]
        if flags:
            rectrace("ctl", pid, "snapshot")
            assert skipped("trace-snapshot-1.rtrace") == ["cramped"]
        os.kill(pid, signal.SIGKILL)
    assert skipped() == ["cramped"] and info()["traces"][0]["signal"] == signal.SIGKILL


def test_a_followed_run_gains_plans(program):
    script = f"echo; read x; {program}"
    command = [RECTRACE, "record", "--instrument", "all", "--", "sh", "-c", script]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as recording:
        recording.stdout.readline()
        with subprocess.Popen([RECTRACE, "dump", "--follow", "--json"], **pipes) as follower:
            follower.stdout.readline()
            recording.stdin.close()
            names = {json.loads(line).get("name") for line in follower.stdout}
    assert "work" in names and follower.returncode == 0


def test_a_list_of_skipped_functions_that_is_too_long_for_the_log_keeps_its_addresses():
    names = [f"f{number}_{'x' * 2000}" for number in range(2500)]
    with open("many.s", "w") as file:
        file.write(".globl main\n.type main,@function\nmain: .cfi_startproc\n")
        file.writelines(f"call {name}\n" for name in names)
        file.write("mov $0,%eax\nret\n.cfi_endproc\n.size main,.-main\n")
        for name in names:
            file.write(f".type {name},@function\n{name}: .cfi_startproc\nret\n.cfi_endproc\n")
            file.write(f".size {name},1\n")
        file.write('.section .note.GNU-stack,""\n')
    run("gcc", "-o", "many", "many.s")
    instrument("./many")
    assert set(skipped()) >= set(names[:-1]) and info()["omissions"] == []


RUST = """
struct Guard<T>(T);
impl<T> Drop for Guard<T> { fn drop(&mut self) { println!("dropped"); } }
fn twice<T: std::ops::Add<Output = T> + Copy>(value: T) -> T { value + value }
fn main() {
    let _guard = Guard(twice(1u8));
    twice(1usize);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=str)
def test_what_rustc_makes_is_demangled_and_filtered_as_shown(flags):
    Path("app.rs").write_text(RUST)
    run("rustc", "-g", *flags, "app.rs")
    instrument("./app")
    for words in "report --full-names", "dump", "export --format chrome", "tree":
        text = rectrace(*words.split()).stdout
        assert "app::" in text and not re.search(r"\b_ZN|\b_R[A-Z]|::h[0-9a-f]{16}", text)
    [file] = as_json("cover", "--file", "app.rs")["files"]
    assert sum(each["calls"] for each in file["functions"] if "app::twice" in each["name"]) == 2
    drop = "<app::Guard as core::ops::drop::Drop>::drop"
    instrument("./app", "--filter", f"app::main,app::twice,{drop}")
    tree = paths()
    assert tree.pop("app::main") == tree.pop(f"app::main;{drop}") == 1
    assert len(tree) == 2 and all(path.startswith("app::main;app::twice") for path in tree)
