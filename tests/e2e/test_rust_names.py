"""Rust's names are shown without their hashes, and filters match them as they are shown."""

import pytest
from harness import record, rectrace, report, run
from tracing import compile_traced, tree_of

# From rustc, in both of its manglings.
SHORT = {
    "_ZN1r4main17h086b0cfd890a8ea9E": "r::main",
    "_ZN1r4main28_$u7b$$u7b$closure$u7d$$u7d$17h12c43d45e42526cdE": "r::main::{{closure}}",
    "_ZN4core3ptr43drop_in_place$LT$r..cold..Bar$LT$u8$GT$$GT$17hf9376bca86e4cb56E": (
        "core::ptr::drop_in_place"
    ),
    "_ZN63_$LT$r..cold..Bar$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop"
    "17h51eb1f6433b7a236E": "<r::cold::Bar as core::ops::drop::Drop>::drop",
    "_RINvCs6GmmlP4bgsG_1r5twicedEB2_": "r::twice",
    "_RNvCs6GmmlP4bgsG_1r9parse_u32": "r::parse_u32",
    "_RNvYNCNvCs6GmmlP4bgsG_1r4main0INtNtNtCsgEmfK2I1SDS_4core3ops8function6FnOnceTmEE9call_once"
    "B6_": "<r::main::{closure#0} as core::ops::function::FnOnce>::call_once",
}
PUNYCODE = "_RNvCs6GmmlP4bgsG_1ru9gre_6ka8i"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """A C program whose functions have those symbols. The second has what LLVM may append."""
    source = tmp_path_factory.mktemp("rust") / "names.c"
    symbols = [*SHORT, PUNYCODE]
    symbols[1] += ".llvm.1234"
    text = "".join(
        f'void f{n}(void) __asm__("{s}"); void f{n}(void) {{}}\n' for n, s in enumerate(symbols)
    )
    calls = "".join(f"f{n}();" for n in range(len(symbols)))
    source.write_text(f"{text}__attribute__((no_instrument_function)) int main(void) {{{calls}}}")
    return compile_traced("gcc", source, output=source.with_suffix(""))


def test_names_are_short_and_in_full_those_of_cxxfilt(program):
    assert set(tree_of(program)) == {*SHORT.values(), "r::größe"}
    full = run("c++filt", "--no-verbose", *SHORT, PUNYCODE).stdout.splitlines()
    assert set(report("--full-names")) == set(full)
    covered = rectrace("cover", "--json").stdout
    assert all(f'"name":"{name}"' in covered.replace('": "', '":"') for name in full)


@pytest.mark.parametrize("name", SHORT.values())
def test_a_filter_matches_the_short_name(program, name):
    assert tree_of(program, REC_FILTER=name) == {name: 1}


def test_a_filter_matches_the_full_name_and_the_symbol(program):
    rules = f"r::twice::<f64>,*drop_in_place<r::cold::Bar<u8>>,{PUNYCODE}"
    assert set(tree_of(program, REC_FILTER=rules)) == {
        "r::twice",
        "core::ptr::drop_in_place",
        "r::größe",
    }


def test_the_library_leaves_punycode_alone_since_that_needs_malloc(program):
    errors = record(program, env={"REC_FILTER": "r::gr*,r::main"}).stderr
    assert "'r::gr*' matched nothing" in errors and set(report()) == {"r::main"}
