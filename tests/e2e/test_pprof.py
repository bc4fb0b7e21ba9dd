import gzip
import re
from pathlib import Path

import pytest
from harness import rectrace, report, run
from readers import need
from scripts import COMPILER, ODD_NAMES, ODD_SCRIPT, random_script, recursion

pytest_plugins = ["commands"]


def pprof(*flags):
    found = sorted(Path("/usr/lib").glob("go-*/pkg/tool/*/pprof"))
    program = need(found[-1] if found else None, "Debian's golang-go")
    rectrace("export", "-o", "out.pb.gz")
    done = run(program, "-nodefraction=0", "-edgefraction=0", *flags, "out.pb.gz")
    assert done.stderr == ""
    return done.stdout


def top(*flags):
    """Flat and cumulative values by name."""
    row = r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$"
    rows = re.findall(row, pprof("-top", *flags), re.MULTILINE)
    return {name: (int(flat), int(total)) for flat, total, name in rows}


@pytest.mark.parametrize("clock, unit", [("auto", "ns"), ("logical", "ticks")])
def test_totals_equal_those_of_the_report(cli, clock, unit):
    cli.record(["{other", *random_script(1), "}", *random_script(2, calls=3000)], clock=clock)
    rows = report()
    times = {name: (row[f"self_{unit}"], row[f"total_{unit}"]) for name, row in rows.items()}
    assert top(*(["-unit=ns"] if unit == "ns" else [])) == times
    calls = {name: flat for name, (flat, _) in top("-sample_index=calls").items()}
    assert calls == {name: row["calls"] for name, row in rows.items()}


def test_stacks_and_source_lines(build):
    rectrace("record", build("compiler.c"))
    stacks = [block.split()[1:] for block in pprof("-traces").split("-+-")[1:]]
    assert all(stack[-2] == "main" for stack in stacks[:-1]) and len(stacks) > 3
    assert f"compiler.c:{report()['main']['line']}" in pprof("-top", "-lines")


def test_odd_names_stay_text(cli):
    cli.record(ODD_SCRIPT)
    rows = top()
    assert len(rows) == len(ODD_NAMES) + 1
    assert {"two\\nlines", "\\x1b[31mred\\u009b", "bad\\xff\\xc0\\xaf", "a;b,c"} <= rows.keys()


def test_very_deep_recursion_keeps_its_totals(cli):
    cli.record(recursion(["f"], 100_000))
    assert top("-sample_index=calls") == {"f": (100_000, 100_000)}


def test_standard_output_is_gzip(cli):
    cli.record(COMPILER)
    with open("piped", "wb") as out:
        rectrace("export", "--format", "pprof", stdout=out)
    assert b"parse_expr" in gzip.decompress(Path("piped").read_bytes())
