"""Where two features meet, the tree is still the true one. See tests/programs/trees."""

import pytest
from faults import need
from harness import PROGRAMS, dump, paths, record, rectrace, report, run
from tracing import compilers, scene, traced_case, tree_of, unsanitized, x86_64_only

pytestmark = unsanitized


def flagged():
    return {event["name"]: event["flags"] for event in dump() if event.get("flags")}


def test_a_back_end_follows_a_jump_from_a_signal_stack():
    assert run(traced_case("gcc", "trees/backend_signal_stack.c")).stdout.splitlines() == [
        "enter worker",
        "  enter catcher",
        "    enter handler",
        "    exit handler",
        "    enter after",
        "    exit after",
        "  exit catcher",
        "exit worker",
    ]


def test_each_fiber_keeps_its_own_deferred_exit():
    tree = tree_of(traced_case("gcc", "trees/fiber_hidden_tail.c"), REC_FILTER="-hidden")
    calls = {path.split("fiber;")[1]: n for path, n in tree.items() if "fiber;" in path}
    assert calls == {"body": 2, "body;outer": 2, "body;after": 2} and flagged() == {}


patching = pytest.mark.parametrize("patch", ["on", "off"])


@patching
@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-static"], ["-Wl,-z,now"]], ids=str)
def test_a_tail_call_into_libc_stays_inside_its_caller(patch, flags):
    tree = tree_of(traced_case("gcc", "trees/tail_call_to_libc.c", *flags), REC_PATCH=patch)
    assert set(tree) == {"main", "main;wait_for_db", "main;sort_rows", "main;sort_rows;compare"}
    assert report()["wait_for_db"]["self_ns"] >= 20e6 and flagged() == {}


@patching
@pytest.mark.parametrize(
    "flags",
    [
        ["-fuse-ld=mold"],
        ["-fuse-ld=gold"],
        ["-fuse-ld=lld"],
        ["-Wl,--no-relax"],
        ["-mcmodel=large"],
        ["-mcmodel=large", "-fno-pie", "-no-pie"],
        ["-fpatchable-function-entry=5"],
        ["-fcf-protection=full"],
        ["-mfunction-return=thunk", "-mindirect-branch=thunk"],
    ],
    ids=" ".join,
)
def test_tail_calls_nest_under_every_linker_and_code_model(patch, flags):
    need("mold")
    tree = tree_of(traced_case("gcc", "trees/tail_call.c", *flags), REC_PATCH=patch)
    assert tree == {"main": 1, "main;outer": 1, "main;outer;leaf": 1} and flagged() == {}


@compilers
def test_a_function_that_jumped_to_an_unwound_one_is_unwound(cc):
    record(traced_case(cc, "trees/tail_unwound.c"))
    assert flagged() == {name: ["unwound"] for name in ("outer", "middle", "thrower")}


def test_the_call_after_builtin_longjmp_sits_under_the_catcher():
    tree = tree_of(traced_case("gcc", "trees/builtin_longjmp.c"))
    assert set(tree) == {"main", "main;mid", "main;mid;deep", "main;after"}


@pytest.mark.parametrize("form", [[], ["-DAS_FUNCTION"]], ids=["macro", "function"])
@pytest.mark.parametrize(
    "settings, shown",
    [
        ({"REC_FILTER": "-handle/**"}, {"": 20}),
        ({"REC_FILTER": "main,request,handle/**"}, {"": 20, ";handle": 20, ";handle;work": 20}),
        ({"REC_CLOCK": "monotonic"}, {"": 20, ";handle": 20, ";handle;work": 20}),
        ({"REC_SAMPLE": "handle:4"}, {"": 20, ";handle": 5, ";handle;work": 5}),
        ({"REC_SAMPLE": "request:4"}, {"": 5, ";handle": 5, ";handle;work": 5}),
    ],
    ids=str,
)
def test_a_span_may_exit_as_its_function_does(form, settings, shown):
    tree = tree_of(traced_case("gcc", "trees/span_scope_tail_exit.c", *form), **settings)
    assert tree == {"main": 1, **{f"main;request{path}": n for path, n in shown.items()}}
    assert flagged() == {} and "may be wrong" not in rectrace("tree").stderr


def through_stubs():
    return traced_case("gcc", "trees/through_stubs.cc", "-rdynamic")


@patching
def test_code_that_was_jumped_to_gets_its_arguments_and_calls_back(patch):
    assert scene(through_stubs(), "calls", REC_PATCH=patch) == {
        "jumps": 2,
        "jumps;after": 1,
        "jumps;looks_back": 1,
        "jumps_twice": 1,
        "jumps_twice;after": 1,
        "jumps_by_pointer": 1,
        "jumps_by_pointer;after": 1,
        "jumps_with_stack": 1,
        "after": 1,
    }
    assert flagged() == {}


@pytest.mark.parametrize("unwinder", ["", "libunwind.so.1", "libunwind.so.8"])
@pytest.mark.parametrize("name", ["calls", "exceptions", "long_jump", "thread_exit"])
def test_every_unwinder_passes_a_return_stub(unwinder, name):
    if unwinder and name == "thread_exit":
        pytest.skip("glibc ends a thread with libgcc's unwinder, whatever else is loaded")
    plain = run(through_stubs(), name, env={"LD_PRELOAD": unwinder})
    traced = record(through_stubs(), name, env={"LD_PRELOAD": unwinder})
    assert (traced.stdout, traced.stderr) == (plain.stdout, "")
    assert name == "thread_exit" or f"main;{name};after" in paths()
    assert name == "calls" or flagged()["jumps"] == ["unwound"]


def test_an_exception_through_a_stub_leaves_the_catchers_own_span_open():
    program = traced_case("gcc", "trees/catch_in_span.cc")
    wanted = {"request": 4, "request;jumps": 4, "request;after": 4}
    assert tree_of(program, REC_FILTER="request/**") == wanted


def test_a_child_returns_through_its_parents_stub():
    record(through_stubs(), "child")
    assert paths()["main;child;after"] == 2
    inherited = {event["name"] for event in dump() if "inherited" in event.get("flags", [])}
    assert inherited == {"main", "child", "jumps", "forks"}


@patching
def test_a_function_ends_though_sampling_leaves_out_what_it_jumped_to(patch):
    program = traced_case("gcc", "trees/tail_call_to_sampled.c")
    assert tree_of(program, under="main", REC_SAMPLE="leaf:3", REC_PATCH=patch) == {
        "outer": 900,
        "outer;leaf": 300,
        "by_pointer": 900,
        "by_pointer;leaf": 300,
        "after": 1800,
    }
    assert flagged() == {}


def jump_with_another_setjmp(*flags):
    setjmp = str(PROGRAMS / "trees/scrambled_setjmp.c")
    record(traced_case("gcc", "trees/deep_after_jump.c", setjmp, "-U_FORTIFY_SOURCE", *flags))


@x86_64_only
def test_a_jmp_buf_with_another_rotation_is_read():
    jump_with_another_setjmp("-DROTATED")
    assert paths() == {"main": 1, "main;thrower": 1, "main;after": 1}
    (notice,) = rectrace("tree").stderr.splitlines()
    assert "1 span ended without an exit" in notice


@x86_64_only
def test_a_jmp_buf_that_cannot_be_read_is_owned_up_to():
    jump_with_another_setjmp()
    assert "1 longjmp whose destination could not be read" in rectrace("tree").stderr
