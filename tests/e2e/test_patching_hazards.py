"""Programs that were not rebuilt, and that get in the way of patching."""

from pathlib import Path

import pytest
import test_attach
from attaching import Target, attached, changed_code, refusal
from harness import PROGRAMS, RECTRACE, paths, report, run
from instrumenting import CACHE, instrument, instrumented, needs_instrumenting, plain

pytestmark = needs_instrumenting
attaches = test_attach.pytestmark

SHARED = ["-g", "-D_GNU_SOURCE", "-shared", "-fPIC"]


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE["XDG_CACHE_HOME"]))
    for name, level in ("first", "-O0"), ("second", "-O1"), ("third", "-O2"):
        source = PROGRAMS / "functions/plugin.c"
        run("gcc", *SHARED, level, f"-DHELPER={name}", source, "-o", f"{name}.so")
    return plain("plain/loader_moments.c", "-O0")


@attaches
def test_patches_come_out_of_the_programs_own_memcpy_and_syscall():
    with Target(plain("plain/own_libc.c", "-O0", "-fno-builtin"), env=CACHE) as target:
        with attached(target.pid):
            assert target.do("c") == "-1"
        assert report()["memcmp"]["calls"] == 1 and not changed_code(target.pid)
        assert target.do("c") == "-1"


@attaches
def test_a_fork_handler_may_swap_one_plug_in_for_another(host):
    with Target(host) as target:
        with attached(target.pid, "--instrument", "all"):
            assert target.do("rfr") == "done"
        assert not changed_code(target.pid)
        assert target.do("r") == "done"
    assert report()["first"]["calls"] == 1


@attaches
def test_what_a_fork_handler_has_loaded_is_not_patched_once_it_may_be_running(host):
    with Target(host) as target, attached(target.pid, "--instrument", "all"):
        assert target.do("frl") == "done"
        assert {"second.so", "third.so"} & changed_code(target.pid) == {"third.so"}
    assert "fork handler" in instrumented()["second.so"]["refusal"]


@attaches
def test_a_process_that_record_has_instrumented_is_refused_whatever_its_title(host):
    with Target(RECTRACE, "record", "--instrument", "main", "-o", "own.rtrace", host) as target:
        pid = int(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text())
        target.do("ts")
        assert "has instrumented it already" in refusal(pid)
        assert target.finish()[0] == 0


def test_an_import_that_is_first_called_during_an_unloading_is_one_span_afterwards(host):
    source = """void plugin_run(void);
    void call(void) { plugin_run(); }
    void call_later(void) { plugin_run(); }"""
    flags = [*SHARED, "-O2", "-fno-ipa-icf", "-o", "caller.so"]
    run("gcc", *flags, "-xc", "-", "-xnone", "./third.so", input=source)
    instrument("--instrument caller,third --libcalls", host, input="u")
    assert set(paths("--focus", "call_later")) == {
        "call_later",
        "call_later;plugin_run",
        "call_later;plugin_run;plugin_inner",
        "call_later;plugin_run;plugin_inner;third",
    }


@attaches
def test_adaptive_timing_goes_by_the_trampolines_of_this_attach(host):
    with Target(host) as target:
        for timing in "adaptive", "all", "adaptive":
            with attached(target.pid, "--instrument", "third", "--timing", timing) as attach:
                target.do("l")
            assert report()["third"]["calls"] == 1 and "had no effect" not in attach.said
