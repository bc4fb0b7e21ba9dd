"""Programs that do what few programs do run as they would untraced. See tests/programs/harm."""

import re
import sys

import pytest
from harness import LIBDIR, PROGRAMS, record, run
from tracing import compile_traced, compilers, traced_case, tree_of, unsanitized

pytestmark = unsanitized


@compilers
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_the_librarys_calls_of_the_programs_clock_are_not_recorded(cc, clock):
    program = traced_case(cc, "harm/own_clock_gettime.c")
    assert tree_of(program, REC_CLOCK=clock) == {"main": 1, "main;work": 100_000}


def test_a_rule_with_a_signature_allocates_nothing():
    program = traced_case("gcc", "harm/hook_allocates.cc")
    assert record(program, env={"REC_FILTER": "area(double, char)"}).stdout == "0\n"
    assert tree_of(program, REC_FILTER="area(double, char)") == {"area": 1}


@pytest.mark.parametrize("settings", [{}, {"REC_OUTPUT": "trace.rtrace"}], ids=["off", "on"])
def test_a_plug_in_is_loaded_into_new_namespaces_as_often_as_a_plain_one(settings):
    source = PROGRAMS / "harm/dlmopen.c"
    compile_traced("gcc", "-DPLUGIN", "-shared", "-fPIC", source, output="plug.so")
    run("gcc", "-D_GNU_SOURCE", "-o", "host", source)
    assert run("./host", env=settings).stdout.split() == [str(i) for i in range(40)]


def test_static_tls_is_small_enough_to_load_late():
    headers = run("readelf", "-lW", LIBDIR / "librec.so").stdout
    assert int(re.search(r"TLS(?: +\S+){4} +(\S+)", headers)[1], 16) <= 128
    hog = (
        '__thread char x[1024] __attribute__((tls_model("initial-exec"))); char *f() { return x; }'
    )
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", "hog.so", input=hog)
    script = "import ctypes, sys; print(list(map(ctypes.CDLL, sys.argv[1:]))[1].rec_recording())"
    assert record(sys.executable, "-c", script, "./hog.so", LIBDIR / "librec.so").stdout == "1\n"


@pytest.mark.parametrize("way", [[], ["atfork"]], ids=["direct", "atfork"])
@pytest.mark.parametrize("output", ["", "trace.rtrace"], ids=["off", "on"])
def test_a_program_that_uses_liburcu_forks(way, output):
    program = traced_case("gcc", "harm/urcu_fork.c", "-lurcu-bp")
    assert record(program, *way, env={"REC_OUTPUT": output}, timeout=30).stdout == "done\n"
