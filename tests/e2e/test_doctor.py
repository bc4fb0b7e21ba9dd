import os
import re
import shlex
import signal
from pathlib import Path

import pytest
from harness import info, record, rectrace

pytest_plugins = ["commands"]
pytestmark = pytest.mark.sanitized


def checks(cli):
    return {row["check"]: row for row in cli.json("doctor")["checks"]}


def test_the_clock_is_the_one_that_programs_get_and_nothing_is_left_behind(cli, monkeypatch):
    cli.record("+a -", clock="auto")
    monkeypatch.setenv("TMPDIR", os.environ["REC_RING_DIR"])
    monkeypatch.setenv("REC_OUTPUT", "trace.rtrace")
    monkeypatch.setenv("REC_FILTER", "nothing")
    found = checks(cli)
    assert list(found) == ["clock", "resolution", "probe", "room", "leftover"]
    assert re.match(r"\w+", found["clock"]["finding"])[0] == info()["traces"][0]["clock"]
    assert re.fullmatch(r"about [\d.]+ [nu]s", found["resolution"]["finding"])
    assert float(found["probe"]["finding"].split()[0]) > 0
    assert found["leftover"]["remedy"] is None
    assert info()["events"] == 2 and not os.listdir(os.environ["REC_RING_DIR"])


def test_it_goes_by_the_settings(cli, monkeypatch):
    monkeypatch.setenv("REC_CLOCK", "logical")
    monkeypatch.setenv("REC_RING", "lots")
    monkeypatch.setenv("REC_OUTPUT", "out/t.rtrace")
    monkeypatch.setenv("REC_RING_DIR", "absent\x1b")
    text = rectrace("doctor").stdout
    assert re.search(r'^warn +settings +REC_RING is "lots"', text, re.M)
    assert re.search(r"^ok +clock +logical, as REC_CLOCK says", text, re.M)
    assert re.search(r"^warn +room +\S+/out/absent\\x1b cannot hold rings.*\n +a crash", text, re.M)


def test_leftover_rings_are_untouched_and_the_remedy_works(cli):
    record(*cli.scripted("+a k9"), env={"REC_OUTPUT": "it's.rtrace"}, status=-signal.SIGKILL)
    (rings,) = Path(os.environ["REC_RING_DIR"]).iterdir()
    os.rename("it's.rtrace", "moved")
    assert checks(cli)["leftover"]["remedy"].endswith(f"rm '{rings}'")
    os.rename("moved", "it's.rtrace")
    leftover = checks(cli)["leftover"]
    assert str(rings) in leftover["finding"] and rings.exists()
    rectrace(*shlex.split(leftover["remedy"].split(": rectrace ")[1]))
    assert checks(cli)["leftover"]["remedy"] is None
