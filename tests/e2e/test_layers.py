"""Dependencies point one way: down the table of layers in docs/architecture.md, and never in a
circle among the files of a folder."""

import functools
import graphlib
import json
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

TOPS = ("librec", "decode")
LAYERS = {
    folder: int(layer)
    for layer, folders in re.findall(
        r"(?m)^\| (\d+) \| ([^|]+) \|", (ROOT / "docs" / "architecture.md").read_text()
    )
    for folder in re.findall(r"`(\S+)/`", folders)
}
SOURCES = sorted(
    path.relative_to(ROOT)
    for top in ("include", *TOPS)
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".hpp", ".S")
)


def folder_of(source):
    return "include" if source.parts[0] == "include" else str(source.parent)


def may_use(user, used):
    shared = used == "include" or used.startswith("librec/common/")
    if user.split("/")[0] != used.split("/")[0]:
        return shared
    return user == used or LAYERS[used] < LAYERS[user]


@functools.cache
def objects():
    """The source of each object file of the library and of rectrace."""
    found = {}
    for step in json.loads((BUILD / "compile_commands.json").read_text()):
        if re.match(r"librec/|decode/(rectrace|libquery\.a)\.p/", step["output"]):
            source = Path(step["directory"], step["file"]).resolve()
            if source.is_relative_to(ROOT) and source.relative_to(ROOT) in SOURCES:
                found[step["output"]] = source.relative_to(ROOT)
    return found


@functools.cache
def includes():
    """Each is (a source, what it includes, the header that is)."""
    uses = []
    for source in SOURCES:
        for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.+?)[">]', (ROOT / source).read_text()):
            folders = (source.parent, source.parts[0], "include", *TOPS)
            found = [ROOT / folder / name for folder in folders if (ROOT / folder / name).is_file()]
            uses += [(source, name, header.resolve().relative_to(ROOT)) for header in found[:1]]
    return uses


@functools.cache
def symbols():
    """Each is (a source, a symbol that it wants, the source that defines that). An include cannot
    show a function that is declared in one place and defined in another."""
    defined, wanted = {}, []
    for line in run("nm", "-APg", *objects(), cwd=BUILD).stdout.splitlines():
        file, symbol, kind = line.split()[:3]
        source = objects()[file.removesuffix(":")]
        if kind in "Uwv":
            wanted.append((source, symbol))
        elif folder_of(source) != "librec/sources/stubs":  # stands in for libc, in programs only
            defined[source.parts[0], symbol] = source
    return [
        (source, symbol, used)
        for source, symbol in wanted
        if (used := defined.get((source.parts[0], symbol)) or defined.get(("librec", symbol)))
    ]


def uses_of(top, *searches):
    uses = [use for search in searches for use in search() if use[0].parts[0] == top]
    assert len(uses) > len(LAYERS), "the search for uses is broken"
    return uses


def cycles(uses):
    """One cycle for each folder that has any. A unit is x.c together with x.h."""
    folders = {}
    for user, _, used in uses:
        if user.parent == used.parent and user.stem != used.stem:
            folders.setdefault(user.parent, {}).setdefault(user.stem, set()).add(used.stem)
    found = []
    for folder, needs in folders.items():
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            found.append(f"{folder}/: {' uses '.join(reversed(error.args[1]))}")
    return found


@pytest.mark.parametrize("top", ["include", *TOPS])
def test_the_table_lists_every_folder(top):
    listed = {folder for folder in LAYERS if folder.split("/")[0] == top}
    assert listed == {folder_of(source) for source in SOURCES if source.parts[0] == top}


@pytest.mark.parametrize(
    "user, used",
    [
        ("decode/query", "decode/render"),
        ("decode/cc", "decode/launch"),
        ("decode/export", "librec/policy"),
        ("librec/policy", "decode/symbols"),
    ],
)
def test_a_use_upwards_sideways_or_across_is_a_breach(user, used):
    assert not may_use(user, used)


@pytest.mark.parametrize("search", [includes, symbols])
@pytest.mark.parametrize("top", TOPS)
def test_uses_point_down(top, search):
    breaches = [
        f"{user} uses {what} of {folder_of(used)}/"
        for user, what, used in uses_of(top, search)
        if not may_use(folder_of(user), folder_of(used))
    ]
    assert breaches == []


def test_a_cycle_may_run_through_headers_and_symbols():
    chain = [("a.h", "b.h"), ("a.c", "a.h"), ("b.c", "c.c")]
    uses = [(Path("x", user), "", Path("x", used)) for user, used in chain]
    assert cycles(uses) == []
    assert len(cycles([*uses, (Path("x/c.c"), "", Path("x/a.c"))])) == 1


@pytest.mark.parametrize("top", TOPS)
def test_no_folder_has_a_cycle(top):
    assert cycles(uses_of(top, includes, symbols)) == []


# The query library is all of decode/ below render/.

PRINTS = r"std(out|err)|(__)?v?[fd]?printf(_chk)?|f?puts|f?putc|putchar|fwrite|perror|g_print(err)?"
ENDS = r"fail|_?exit|_Exit|abort|errx?|g_log|g_assertion_message\w*"
CHANGES_A_RUN = r"run_(open|update|close|string)|trace_load|names_assign|entries_take|family_\w+"


def impurities(file, may_change_a_run=False):
    """What keeps the object file from running on several threads at once, or inside a server."""
    forbidden = "|".join([PRINTS, ENDS] + ([] if may_change_a_run else [CHANGES_A_RUN]))
    found = []
    for line in run("nm", "--format=sysv", file, cwd=BUILD).stdout.splitlines():
        symbol, *_, section = [cell.strip() for cell in line.split("|")] + [""] * ("|" not in line)
        if section == "*UND*" and re.fullmatch(forbidden, symbol):
            found.append(f"uses {symbol}")
        if re.match(r"\.t?(data|bss)(?!\.rel\.ro)|\*COM\*", section):
            found.append(f"can write {symbol}")
    return found


def test_the_query_library_keeps_no_globals_and_never_prints_or_exits():
    library = {
        file: source
        for file, source in objects().items()
        if source.parts[0] == "decode" and LAYERS[folder_of(source)] < LAYERS["decode/render"]
    }
    assert set(library) == {file for file in objects() if "libquery.a" in file}
    found = [
        f"{source} {impurity}"
        for file, source in library.items()
        for impurity in impurities(file, may_change_a_run=source.parent.name == "read")
    ]
    assert found == []


@pytest.mark.parametrize(
    "source, impurity",
    [
        ("cli/reading.c", "can write given"),
        ("cli/reading.c", "uses fail"),
        ("cli/reading.c", "uses run_update"),
        ("render/message.c", "uses stderr"),
        ("render/message.c", "uses _exit"),
    ],
)
def test_the_code_above_the_library_would_fail_that_check(source, impurity):
    [file] = [file for file, its in objects().items() if its == Path("decode", source)]
    assert impurity in impurities(file)
