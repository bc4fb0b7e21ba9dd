"""A span that a C++ exception has unwound names its type."""

import pytest
from harness import dump, record, rectrace
from instrumenting import instrument, needs_instrumenting, plain
from tracing import traced_case, unsanitized

SOURCE = "functions/exception_types.cc"
TYPES = {
    "by_standard": "std::out_of_range",
    "by_cleanup": "std::out_of_range",
    "by_template": "shop::sold_out<int>",
    "by_local": "(anonymous namespace)::local",
    "by_int": "int",
    "by_another": "char const*",
    "by_pointer": "std::logic_error",
}


def types():
    events = dump()
    names = {(e["thread"], e["id"]): e["name"] for e in events if e["event"] == "span.enter"}
    assert {"by_foreign", "by_longjmp"} <= set(names.values())
    named = [e for e in events if e["event"] == "span.attr"]
    assert {e["name"] for e in named} == {"exception"}
    return sorted((names[e["thread"], e["span"]], e["value"]) for e in named)


@pytest.mark.parametrize(
    "cc, settings",
    [("gcc", {}), ("gcc", {"REC_TIMING": "adaptive"}), ("clang", {"REC_CLOCK": "logical"})],
)
def test_rebuilt(cc, settings):
    record(traced_case(cc, SOURCE), env=settings)
    assert [pair for pair in types() if pair[0].startswith("by_")] == sorted(TYPES.items())


@unsanitized
def test_every_view_shows_it():
    record(traced_case("gcc", SOURCE))
    views = (
        ["dump"],
        ["tree", "--calls"],
        ["slowest", "by_cleanup"],
        ["export", "--format", "chrome"],
    )
    for view in views:
        assert "std::out_of_range" in rectrace(*view).stdout, view


class TestInstrumented:
    pytestmark = needs_instrumenting

    @pytest.mark.parametrize("cc", ["gcc", "clang"])
    def test_with_gccs_runtime(self, cc):
        instrument("--instrument main", plain(SOURCE, cc=cc))
        assert types() == sorted(TYPES.items())

    def test_with_llvms_runtime(self):
        program = plain("functions/exception_llvm.cc", "-nostdlib++", *LLVM, cc="clang")
        instrument("--instrument main", program)
        assert types_of_llvm() == ["failure", "failure"]


# Its headers need not be installed.
LLVM = ["-l:libc++abi.so.1"]


def types_of_llvm():
    return [event["value"] for event in dump() if event["event"] == "span.attr"]


@unsanitized
def test_rebuilt_with_llvms_runtime():
    record(traced_case("clang", "functions/exception_llvm.cc", "-nostdlib++", *LLVM))
    assert types_of_llvm() == ["failure", "failure"]
