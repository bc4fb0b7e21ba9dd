import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from choices import SOURCE, choices, line_of, trace_of
from harness import PROGRAMS, rectrace, run
from tracing import DUKTAPE, SOURCES, compile_traced, compilers, levels, unsanitized

pytest_plugins = ["commands"]


def cover(*arguments):
    return json.loads(rectrace("cover", "--json", *arguments).stdout)


def calls(result):
    return {f["symbol"]: f["calls"] for file in result["files"] for f in file["functions"]}


def lines(result, *words):
    (file,) = result["files"]
    by_number = {line["line"]: line for line in file["lines"]}
    return [by_number[line_of(word)] for word in words]


def runs(result, *words):
    return [line["runs"] for line in lines(result, *words)]


def covered(program, words, *flags, status=0):
    return cover(trace_of("trace.rtrace", program, words, *flags, status=status))


@compilers
@levels
def test_functions_that_never_ran_come_from_the_binary(cc, level):
    result = covered(choices(cc, level, lines=False), "loop 3")
    never = dict.fromkeys(["unused", "arms", "recurse", "leave", "cut", "work"], 0)
    assert result["complete"] and calls(result) == {"main": 1, "loop": 1, "leaf": 3, **never}
    assert re.search(r"3/9 +33.3%.*Never ran.*function unused", rectrace("cover").stdout, re.S)


@compilers
def test_lines_are_counted(cc):
    result = covered(choices(cc, "-O0"), "loop 3")
    assert runs(result, "FOR", "RARE", "LATE", "BODY", "LEAF", "UNUSED") == [4, 3, 0, 3, 3, 0]
    assert re.search(rf"^  {line_of('LATE')} +total = 9;", rectrace("cover").stdout, re.M)


@compilers
def test_the_arms_of_one_line_are_told_apart_and_traces_merge(cc):
    def missed(*traces):
        (line,) = lines(cover(*traces), "ARMS")
        return [part["column"] for part in line["parts"] if not part["runs"]]

    trace_of("a.rtrace", choices(cc, "-O0"), "arms 3")
    trace_of("b.rtrace", choices(cc, "-O0"), "arms 1")
    otherwise = SOURCE.read_text().splitlines()[line_of("ARMS") - 1].index("else")
    (second,), (first,) = missed("a.rtrace"), missed("b.rtrace")
    assert first < otherwise < second and missed("a.rtrace", "b.rtrace") == []
    assert f"{line_of('ARMS')}:{second}" in rectrace("cover", "a.rtrace").stdout
    assert calls(cover("a.rtrace", "b.rtrace", "a.rtrace"))["arms"] == 2


def test_two_builds_merge_by_source():
    trace_of("a.rtrace", choices("gcc", "-O0"), "loop 2")
    trace_of("b.rtrace", choices("gcc", "-O0", "-no-pie"), "loop 3")
    result = cover("a.rtrace", "b.rtrace")
    assert calls(result)["leaf"] == 5 and runs(result, "BODY") == [5]


@compilers
@pytest.mark.parametrize("how, way_out", [(1, "EXIT"), (2, "JUMP")])
def test_what_follows_a_call_that_never_returned_did_not_run(cc, how, way_out):
    result = covered(choices(cc, "-O0"), f"cut {how}")
    assert runs(result, "BEFORE", "CALL", way_out, "AFTER") == [1, 1, 1, 0]


def listed_lines(*flags):
    """The names of calls, and the marked lines, of `tree --calls --lines`."""
    found = []
    for row in rectrace("tree", "--calls", "--lines", *flags).stdout.splitlines()[2:]:
        if ".c:" not in row:
            found.append(row.split()[1])
        elif "// " in row:
            found.append(row.split("// ")[1])
    return " ".join(found)


@compilers
def test_tree_lists_lines_in_order_with_the_calls(cc):
    trace_of("trace.rtrace", choices(cc, "-O0"), "loop 2 cut 0", "--clock=logical")
    turn = "FOR RARE BODY leaf LEAF "
    assert listed_lines() == f"main loop {turn}{turn}FOR cut BEFORE CALL leave AFTER"
    assert listed_lines("--focus=loop", "--hide=leaf") == "loop FOR RARE BODY FOR RARE BODY FOR"
    assert listed_lines("--depth=1") == "main"
    entries = json.loads(rectrace("tree", "--lines", "--json", "--focus=leaf").stdout)["calls"]
    assert {"file": str(SOURCE), "line": line_of("LEAF"), "depth": 2} in entries


@unsanitized
@compilers
def test_the_lines_around_a_crash_are_not_claimed(cc):
    result = covered(choices(cc, "-O0"), "cut 3", "--clock=logical", status=None)
    assert runs(result, "DOOMED", "BEYOND", "AFTER") == [1, 0, 0]
    assert listed_lines().endswith("leave DOOMED CRASH  (perhaps) BEYOND  (perhaps)")


def test_blocks_follow_the_filter_and_that_proves_nothing():
    result = covered(choices("gcc", "-O0"), "loop 3", "--filter=-leaf")
    assert runs(result, "BODY", "LEAF") == [3, 0] and not result["complete"]
    text = rectrace("cover").stdout
    assert "Never ran" not in text and "does not prove" in text and "'-leaf'" in text
    assert "proves nothing" in rectrace("cover", "--lcov=-").stderr


def test_a_cut_trace_proves_nothing():
    trace = Path(trace_of("trace.rtrace", choices(lines=False), "loop 200000"))
    trace.write_bytes(trace.read_bytes()[: trace.stat().st_size // 2])
    assert "cut short" in cover()["doubts"][0]


def test_the_binary_is_asked_for_and_found_by_build_id():
    shutil.copy(choices("gcc", "-O0"), "program")
    whole = covered("./program", "loop 3")
    Path("kept").mkdir()
    run("objcopy", "--only-keep-debug", "program", "kept/program.debug")
    run("strip", "program")
    assert cover("--debug-dir=kept") == whole

    shutil.copy(choices("gcc", "-O2"), "program")
    result = cover()
    assert result["needs_binary"] and calls(result) == {"main": 1, "loop": 1, "leaf": 3}
    result = rectrace("cover")
    assert "3 of ?" in result.stdout and "is needed" in result.stderr


@pytest.mark.parametrize("flags", [["-fno-plt"], ["-flto"], ["-fcf-protection", "-fuse-ld=lld"]])
@unsanitized
def test_other_ways_to_link(flags):
    cc = "gcc" if flags == ["-flto"] else "clang"
    result = covered(choices(cc, "-O0", *flags), "loop 3")
    assert calls(result)["arms"] == 0 and runs(result, "BODY", "LATE") == [3, 0]


@compilers
@pytest.mark.parametrize("with_lines", [False, True])
def test_genhtml_accepts_the_output_and_agrees(cc, with_lines):
    result = covered(choices(cc, "-O0", lines=with_lines), "arms 1")
    rectrace("cover", "--lcov", "out.info")
    done = run("genhtml", "--branch-coverage", "-o", "html", "out.info")
    assert done.stderr == "" and "(3 of 9 functions)" in done.stdout
    counts = [line["runs"] for line in result["files"][0]["lines"]] or calls(result).values()
    assert f"({sum(map(bool, counts))} of {len(counts)} lines)" in done.stdout
    assert ("branches)" in done.stdout) == with_lines


@compilers
def test_cxx_with_exceptions_gives_valid_lcov(cc):
    program = compile_traced(cc, SOURCES / "throws.cc", "-pthread", output="throws", lines=True)
    result = covered(program, "exceptions")
    assert result["complete"] and 0 in calls(result).values()
    rectrace("cover", "--lcov", "out.info", "--skip", "/usr/*")
    assert "/usr/" not in Path("out.info").read_text()
    assert run("genhtml", "-o", "html", "out.info").stderr == ""


@pytest.mark.parametrize(
    "answer, flags, fields",
    [("1.16", [], 2), ("2.3.1-1", [], 3), (None, [], 2)]
    + [("2.0-1", ["--lcov-version=1"], 2), ("1.16", ["--lcov-version=2"], 3)],
)
def test_functions_have_end_lines_only_for_lcov_2(answer, flags, fields):
    covered(choices("gcc", "-O0"), "arms 1")
    if answer:
        Path("genhtml").write_text(f"#!/bin/sh\necho genhtml: LCOV version {answer}\n")
        Path("genhtml").chmod(0o755)
    text = rectrace("cover", "--lcov=-", *flags, env={"PATH": Path.cwd()}).stdout
    assert {len(line.split(",")) for line in re.findall("FN:.*", text)} == {fields}


@compilers
@levels
def test_genhtml_accepts_lines_that_ran_in_functions_that_were_not_called(cc, level):
    source = PROGRAMS / "lines" / "uncalled.cc"
    assert (
        0 in calls(covered(compile_traced(cc, source, level, output="a", lines=True), "")).values()
    )
    rectrace("cover", "--lcov", "out.info")
    assert run("genhtml", "--branch-coverage", "-o", "html", "out.info").stderr == ""


def gcov_files():
    reports = run("gcov", "--json-format", "--stdout", *Path().glob("*.gcda")).stdout.splitlines()
    return [file for text in reports for file in json.loads(text)["files"]]


@compilers
@levels
@pytest.mark.parametrize("name, ways", [("ways.c", 3), ("ways.cc", 6)])
def test_throws_exits_and_handlers_are_covered_as_gcov_says(cc, level, name, ways):
    source = Path(shutil.copy(PROGRAMS / "lines" / "ways_out.c", name)).resolve()
    text = enumerate(source.read_text().splitlines(), 1)
    marks = {number: found[1] for number, line in text if (found := re.search(r"; // (.*)", line))}
    program = compile_traced(cc, source, level, "-fexceptions", output="ours", lines=True)
    run("g++" if name.endswith("cc") else "gcc", "--coverage", source, "-o", "theirs")

    def marked(files, number, count):
        (file,) = [file for file in files if file.get("file") == str(source)]
        return {marks[n[number]]: n[count] > 0 for n in file["lines"] if n[number] in marks}

    for way in map(str, range(ways)):
        run("./theirs", way)
        theirs = marked(gcov_files(), "line_number", "count")
        next(Path().glob("*.gcda")).unlink()
        ours = marked(covered(program, way)["files"], "line", "runs")
        if cc == "clang":
            del theirs["DIE"]  # it has no block
        assert ours == theirs, way
        listed = re.findall(r"; // (\w+)$", rectrace("tree", "--calls", "--lines").stdout, re.M)
        assert set(listed) == {word for word, ran in theirs.items() if ran}, way


@compilers
def test_the_variants_of_a_constructor_or_destructor_are_one_function(cc):
    source = PROGRAMS / "lines" / "variants.cc"
    (file,) = covered(compile_traced(cc, source, output="variants", lines=True), "")["files"]

    def counts(name):
        return [f["calls"] for f in file["functions"] if f["name"].endswith(f"::{name}")]

    expected = {"~Base": [5], "~OnStack": [1], "~OnHeap": [2], "~Shared": [2], "~Heir": [1]}
    expected |= {"~Unused": [0], "Shared": [2], "OnStack": [1, 0]}
    assert {name: counts(name) for name in expected} == expected
    # After a `new`, GCC 14 tests whether the constructor threw.
    assert not re.search(r"part of(?!.* new )", rectrace("cover").stdout)


def test_a_thunk_is_no_function_of_its_own():
    program = compile_traced("gcc", PROGRAMS / "lines" / "variants.cc", "-O2", output="variants")
    found = calls(covered(program, ""))
    assert found["_ZN6OnHeap5touchEv"] == 1 and not any(s.startswith("_ZT") for s in found)


def test_mistakes_are_named(cli):
    cli.record("+a -")
    assert "no traced function" in rectrace("cover", status=2).stderr
    assert "rectrace cc --lines" in rectrace("tree", "--lines", status=2).stderr
    trace_of("trace.rtrace", choices("gcc", "-g0"), "loop 1")
    assert "leave no source file" in rectrace("cover", "--file=nothing.c", status=2).stderr
    assert "build it with -g" in rectrace("cover").stderr


def duktape_source():
    """The text of each line of the amalgamation, by the file and line that it claims."""
    text, name, number = {}, None, 0
    for line in Path("/usr/share/duktape/duktape.c").read_text().splitlines():
        if directive := re.match(r'#line (\d+) "(.*)"', line):
            number, name = int(directive[1]) - 1, directive[2]
        else:
            text[name, (number := number + 1)] = line.strip()
    return text


@pytest.mark.slow
@unsanitized
def test_duktape_is_covered_as_gcov_says():
    flags = ["-O0", "-I/usr/share/duktape", *DUKTAPE.glob("*.c"), "-lm"]
    script = (DUKTAPE / "work.js").read_text().replace("4000", "200").replace("fib(20)", "fib(9)")
    Path("s.js").write_text(
        script.replace("round < 3", "round < 1") + "try { null.x } catch (e) {}"
    )
    result = covered(compile_traced("gcc", *flags, output="ours", lines=True), "s.js")
    run("gcc", "--coverage", *flags, "-o", "theirs", timeout=600)
    run("./theirs", "s.js")
    files = gcov_files()

    expected = {f["name"]: f["execution_count"] for file in files for f in file["functions"]}
    assert calls(result) == expected and 400 < sum(map(bool, expected.values())) < 1000

    theirs = Counter()
    for file in files:
        theirs.update(
            {(Path(file["file"]).name, n["line_number"]): n["count"] for n in file["lines"]}
        )
    ours = {
        (Path(f["file"]).name, n["line"]): n["runs"] for f in result["files"] for n in f["lines"]
    }
    shared, text = ours.keys() & theirs.keys(), duktape_source()
    assert len(shared) > 0.85 * len(theirs)
    assert sum(ours[key] == theirs[key] for key in shared) > 0.99 * len(shared)
    # gcov gives 0 to the first line of a `for (;;)` that never loops, though not to the second.
    for name, number in [key for key in shared if bool(ours[key]) != bool(theirs[key])]:
        assert ours[name, number] and theirs[name, number + 1], (name, number)
        assert text[name, number - 1] == "for (;;) {"
