"""A real program under the portable hooks, against gcov's counts from the same run."""

import json
import re
from pathlib import Path

import pytest
from harness import LINK_SHARED, info, record, report, run
from tracing import DUKTAPE, unsanitized

pytestmark = [pytest.mark.slow, unsanitized]

HEADERS = "-I/usr/share/duktape"


def counts_of_gcov():
    reports = run("gcov", "--json-format", "--stdout", *Path().glob("*.gcda")).stdout.splitlines()
    files = [file for text in reports for file in json.loads(text)["files"]]
    counts = {f["name"]: f["execution_count"] for file in files for f in file["functions"]}
    return {name: count for name, count in counts.items() if count}


def always_inline():
    source = run("gcc", "-E", HEADERS, DUKTAPE / "engine.c").stdout
    return set(re.findall(r"always_inline\)\)[^(;]*?(\w+)\(", source))


def test_every_count_equals_gcovs_after_the_binary_is_deleted():
    flags = ["-finstrument-functions", "--coverage", HEADERS, *DUKTAPE.glob("*.c")]
    run("gcc", *flags, "-o", "duktape", *LINK_SHARED, "-lm", timeout=600)
    assert record("./duktape", DUKTAPE / "work.js", timeout=600).stderr == ""
    expected = counts_of_gcov()
    Path("duktape").unlink()

    calls = {name: row["calls"] for name, row in report().items()}
    assert info()["lost"] == 0 and len(expected) > 400
    inlined = always_inline()
    assert {name: count for name, count in calls.items() if name not in inlined} == {
        name: count for name, count in expected.items() if name not in inlined
    }
