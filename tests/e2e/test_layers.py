"""Dependencies point one way: down the table of layers in docs/architecture.md."""

import json
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

LAYERS = {
    folder: int(layer)
    for layer, folders in re.findall(
        r"(?m)^\| (\d+) \| ([^|]+) \|", (ROOT / "docs" / "architecture.md").read_text()
    )
    for folder in re.findall(r"`(\S+)/`", folders)
}
SOURCES = sorted(
    path.relative_to(ROOT)
    for top in ("include", "librec", "decode")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".hpp", ".S")
)


def folder_of(source):
    return "include" if source.parts[0] == "include" else str(source.parent)


def may_use(user, used):
    shared = used in ("include", "librec/format")
    same_program = user.split("/")[0] == used.split("/")[0]
    return user == used or (LAYERS[used] < LAYERS[user] and (shared or same_program))


def breaches(uses):
    """`uses` holds (a source, what it uses, the source that has that)."""
    assert len(uses) > len(LAYERS), "the search for uses is broken"
    return [
        f"{user} uses {what} of {folder_of(used)}/"
        for user, what, used in uses
        if not may_use(folder_of(user), folder_of(used))
    ]


def test_the_table_lists_every_folder():
    assert set(LAYERS) == {folder_of(source) for source in SOURCES}


@pytest.mark.parametrize(
    "user, used",
    [
        ("librec/record", "librec/policy"),
        ("decode/cc", "decode/launch"),
        ("decode/export", "librec/record"),
        ("librec/hooks", "decode/symbols"),
    ],
)
def test_a_use_upwards_sideways_or_across_is_a_breach(user, used):
    assert not may_use(user, used)


def test_includes_point_down():
    uses = []
    for source in SOURCES:
        for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.+?)[">]', (ROOT / source).read_text()):
            folders = (source.parent, source.parts[0], "include", "librec", "decode")
            found = [ROOT / folder / name for folder in folders if (ROOT / folder / name).is_file()]
            uses += [(source, name, header.resolve().relative_to(ROOT)) for header in found[:1]]
    assert breaches(uses) == []


def test_symbols_point_down():
    """An include cannot show a function that is declared in one layer and defined in a higher."""
    objects = {}
    for step in json.loads((BUILD / "compile_commands.json").read_text()):
        if re.match(r"librec/|decode/rectrace\.p/", step["output"]):
            source = Path(step["directory"], step["file"]).resolve()
            if source.is_relative_to(ROOT) and source.relative_to(ROOT) in SOURCES:
                objects[step["output"]] = source.relative_to(ROOT)
    defined, wanted = {}, []
    for line in run("nm", "-APg", *objects, cwd=BUILD).stdout.splitlines():
        file, symbol, kind = line.split()[:3]
        source = objects[file.removesuffix(":")]
        if kind in "Uwv":
            wanted.append((source, symbol))
        elif folder_of(source) != "librec/sources/stubs":  # stands in for libc, in programs only
            defined[source.parts[0], symbol] = source
    uses = [
        (source, symbol, used)
        for source, symbol in wanted
        if (used := defined.get((source.parts[0], symbol)) or defined.get(("librec", symbol)))
    ]
    assert breaches(uses) == []
