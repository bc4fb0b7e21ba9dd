"""Traces of every format version keep opening, and keep their meaning."""

import pytest
from golden import FOLDER, traces, transcript
from harness import dump, info, rectrace
from reference import ENTRIES, Trace
from test_format import KINDS, compare

VALID = traces("valid")
RECORDED = [path for path in VALID if not path.stem.startswith("unknown-")]


def named(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@pytest.mark.sanitized
@named(VALID + traces("invalid"))
def test_rectrace_says_what_it_always_did(path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    assert transcript(path) == path.with_suffix(".txt").read_text()


@named(VALID)
def test_no_valid_trace_is_taken_for_damaged(path):
    """So that scripts/freeze cannot write such a mistake down as the right answer."""
    assert "damaged" not in rectrace("info", path).stderr


# The second decoder reads one file at a time.
@named([path for path in RECORDED if path.stem not in ("fork", "rotation")])
def test_the_second_decoder_agrees(path):
    assert compare(path)


@named(sorted(set(VALID) - set(RECORDED)))
def test_what_a_later_recorder_may_add_is_passed_over(path):
    assert dump(path) == dump(FOLDER / "valid" / "logical.rtrace") and info(path)["finished"]


def test_the_traces_hold_every_kind_of_mark_entry_and_change():
    events = [event for path in RECORDED for event in dump(path, waits=True)]
    assert {event["event"] for event in events} == set(KINDS.values())
    inferred = {flag for event in events for flag in event.get("flags", [])}
    assert inferred >= {"earlier", "inherited", "open", "unwound", "unknown", "exit-lost"}
    entries = [Trace(path).entries for path in RECORDED]
    assert {kind for some in entries for kind in some} == set(ENTRIES.values()) - {"Child"}
    changes = {change.kind for some in entries for change in some["Change"]}
    assert changes >= {1, 2, 4, 5, 6, 7, 8, 10}
    for encoding in "repeats", "palettes":
        assert any(getattr(Trace(path), encoding) for path in RECORDED), encoding


@named(RECORDED)
def test_no_trace_tells_of_the_machine_that_made_it(path):
    trace = Trace(path)
    assert trace.process.host == b"golden" and not trace.process.boot.strip(b"0-\n")
    files = [module.path for module in trace.entries["Module"]]
    files += [entry.file for entry in trace.entries["Site"] + trace.entries["Source"]]
    anywhere = (b"/dev/shm/golden/", b"/lib/", b"/usr/lib/")
    assert not [file for file in files if file.startswith(b"/") and not file.startswith(anywhere)]
