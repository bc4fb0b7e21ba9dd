"""What --args records of Duktape, against what gdb sees. ALL_BUILDS=1 tries all eight builds."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, dump, run
from instrumenting import instrument, needs_instrumenting
from tracing import DUKTAPE, WRAPPED

pytestmark = [pytest.mark.slow, *needs_instrumenting]

SCRIPT = """
var list = JSON.parse('[3.5, "two", {"a": null}]').concat([1, 2].sort());
try { null.x; } catch (e) { list.push(e.message.replace(/[a-z]+/g, "-").toUpperCase()); }
JSON.stringify(list) + (255).toString(16) + Math.pow(2, 0.5).toFixed(3) + encodeURI("a b");
"""
REMARKS = ("(not known)", "(optimized out)", "(not shown)")
BUILDS = [("gcc", "-O0", "plain"), ("clang", "-O0", "rebuilt")]
if os.environ.get("ALL_BUILDS"):
    BUILDS = [
        (c, o, h) for c in ("gcc", "clang") for o in ("-O0", "-O2") for h in ("rebuilt", "plain")
    ]


def first_calls():
    """The arguments of each function's first call."""
    first, spans = {}, {}
    for event in dump():
        if event["event"] == "span.enter" and event["name"] not in first:
            first[event["name"]] = spans[event["id"]] = {}
        elif event["event"] == "span.attr" and event["name"] != "return":
            spans.get(event["span"], {})[event["name"]] = event["value"]
    return {name: values for name, values in first.items() if values and "duk" in name}


def places_of(functions, cc, level):
    entries = []
    for address, symbol in re.findall(r"(?m)^(\w+) [tT] (\S+)$", run("nm", "duktape").stdout):
        name = re.sub(r"\.(isra|constprop)\.\d+", "", symbol)
        if name in functions:
            entries.append((int(address, 16), name))
    return {"entries": entries, "unoptimized": level == "-O0", "clang": cc == "clang"}


def is_same(ours, theirs, length):
    """Past a string's `length` lies whatever the last call left on the stack."""
    if isinstance(ours, str) and isinstance(length, int) and not ours.startswith("0x"):
        return isinstance(theirs, str) and ours[:length] == theirs[:length]
    if isinstance(ours, str) and ours.endswith("...[cut]"):
        return theirs.startswith(ours.removesuffix("...[cut]"))
    return ours == theirs or (isinstance(theirs, float) and str(ours) == str(theirs))


@pytest.mark.parametrize("cc, level, hooks", BUILDS)
def test_arguments_equal_those_that_gdb_sees(cc, level, hooks):
    Path("script.js").write_text(SCRIPT)
    run("gcc", "-O1", "-c", PROGRAMS / "args" / "fixed_memory.c")
    flags = [level, "-g", "-fno-pie", "-no-pie", "-I/usr/share/duktape", *DUKTAPE.glob("*.c")]
    link = ["fixed_memory.o", "-lm", "-Wl,--wrap=main,--wrap=malloc,--wrap=realloc,--wrap=free"]
    run(*(WRAPPED if hooks == "rebuilt" else []), cc, *flags, *link, "-o", "duktape", timeout=600)
    compare_with_gdb(cc, level)


def compare_with_gdb(cc, level):
    output = instrument("--instrument main --args duk*", "./duktape", "script.js").stdout
    assert output == run("./duktape", "script.js").stdout and "ff1.414" in output

    ours = first_calls()
    Path("places.json").write_text(json.dumps(places_of(ours, cc, level)))
    script = ROOT / "tests" / "support" / "gdb_arguments.py"
    run("gdb", "-nx", "-batch", "-x", script, "--args", "./duktape", "script.js", timeout=600)
    theirs = json.loads(Path("gdb.json").read_text())

    tally, wrong, whole = Counter(), {}, 0
    for name, values in theirs.items():
        for key, value in values.items():
            mine = ours[name][key]
            if mine in REMARKS:
                tally["neither knows" if value is None else "only gdb knows"] += 1
            elif is_same(mine, value, values.get("len")):
                tally["equal"] += 1
            else:
                wrong[name, key] = mine, value
        whole += all(is_same(ours[name][k], v, values.get("len")) for k, v in values.items())
    print(f"{len(theirs)} functions, {whole} with every argument equal: {dict(tally)}")
    assert not wrong, wrong
    assert whole >= 200
    assert tally["only gdb knows"] < tally["equal"] / 20
