"""The planner: what it patches and skips, checked by objdump and by running the patched code."""

import bisect
import json
import platform
import re
import struct
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, ROOT, SANITIZER, info, paths, rectrace, run
from tracing import without

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="plans are for x86-64")
runs_patched = pytest.mark.skipif(bool(SANITIZER), reason="the programs have no sanitizer")

FUNCTIONS, LIBCALLS, DIVERSIONS, HOPS = 1, 2, 4, 8
ENTER, EXIT, LANDING, LONGJMP, VFORK, BACKTRACE, LOOKUP, LOAD, LOADER, *EXECS = range(12)
SOURCES = PROGRAMS / "planner"
SKIPPED = {
    "its entry has no room for a jump": {"no_room_for_entry"},
    "an exit has no room for a jump": {"no_room_for_exit"},
    "it jumps back to its first instruction": {"loops_to_start"},
    "it runs on past its end": {"falls_through"},
    "it shares code with another function": {"jumps_into_middle", "jumped_into"},
    "it passes values in the processor's flags": {
        *("passes_carry", "_takes_carry", "_relays_carry", "_sets_carry"),
    },
    "it handles the stack in an unusual way": {"untold_push", "_retpoline"},
    "an indirect jump could lead anywhere": {"computed_jump", "_tail_by_rbx"},
    "its code may hold data": {"data_in_code"},
    "it has no unwind table": {"no_unwind_table"},
}


def plan(file, wishes=FUNCTIONS | LIBCALLS):
    return json.loads(run(BUILD / "tests/unit/decode/print-plan", file, wishes).stdout)


def skipped(file, wishes):
    found = {}
    for _, name, reason in plan(file, wishes)["skipped"]:
        found.setdefault(reason, set()).add(name)
    return found


def library(name):
    return Path(run("gcc", f"-print-file-name={name}").stdout.strip()).resolve()


def record_patched(program):
    done = rectrace("record", "--instrument", "main", "--libcalls", "--", program)
    assert done.stdout == run(program).stdout


def without_sections(file):
    image = bytearray(Path(file).read_bytes())
    struct.pack_into("<Q", image, 0x28, 0)
    struct.pack_into("<HH", image, 0x3C, 0, 0)
    Path("bare").write_bytes(image)
    return "bare"


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    program = tmp_path_factory.mktemp("traps") / "traps"
    run("gcc", "-O1", "-o", program, SOURCES / "call_traps.c", SOURCES / "traps.S")
    return program


def test_each_trap_is_skipped_for_its_reason(traps):
    assert skipped(traps, FUNCTIONS | HOPS) == SKIPPED


def test_no_hop_is_planned_unless_it_is_wished_for(traps):
    assert "exit_after_call" in skipped(traps, FUNCTIONS)["an exit has no room for a jump"]
    assert min(size for _, size, _, _ in plan(traps)["patches"]) == 5


@runs_patched
def test_patched_traps_work_as_before_and_nest_truly(traps):
    record_patched(traps)
    left_alone = set().union(*SKIPPED.values())
    called = set(re.findall(r"SHOW\((\w+)\);", (SOURCES / "call_traps.c").read_text()))
    expected = {"main": 1, **{f"main;{name}": 4 for name in called - left_alone}}
    expected |= {
        "main;printf": 4 * len(called),
        "main;call_in_entry;_return_address": 4,
        "main;indirect_call_in_entry;_call_pointer": 4,
        "main;indirect_call_in_entry;_call_pointer;_twice": 4,
        "main;conditional_tail;_twice": 2,
        "main;indirect_tail;_twice": 4,
        "main;exit_after_call;_twice": 4,
        "main;tail_by_retpoline;_twice": 4,
        "main;saves_rbx;_twice": 4,
        "main;_twice": 4,  # from no_room_for_exit
        "main;fallen_into": 8,
    }
    assert paths() == expected


@runs_patched
@pytest.mark.parametrize(
    "command",
    [
        "g++ -O0",
        "g++ -O2 -s -rdynamic -fuse-ld=gold",
        "g++ -O2 -fno-pie -no-pie",
        "g++ -Os -fno-plt",
        "g++ -O2 -fcf-protection -Wl,-z,ibtplt,-z,now,-z,pack-relative-relocs",
        "g++ -O3 -fuse-ld=mold",
        "clang++ -O0 -fno-pie -no-pie",
        "clang++ -O2 -fuse-ld=lld",
        "clang++ -Os -fno-pie -no-pie",
    ],
)
def test_compiled_code_gives_its_true_tree(command):
    run(*command.split(), "-fno-rtti", "-o", "compiled", SOURCES / "compiled.cc")
    record_patched("./compiled")
    known = "main leaf choose interpret thrower catcher ends_in_call printf".split()
    found = {}
    for path, calls in paths().items():
        frames = path.split(";")
        if frames[-1] in known:
            key = ";".join(frame for frame in frames if frame in known)
            found[key] = found.get(key, 0) + calls
    # Clang may put an exit of four bytes between a call and a landing pad.
    left_alone = {row["name"] for module in info()["instrumented"] for row in module["skipped"]}
    expected = {
        "main": 1,
        "main;choose": 8,
        "main;choose;leaf": 2,
        "main;interpret": 8,
        "main;interpret;leaf": 24,
        "main;catcher": 8,
        "main;catcher;leaf": 4,
        "main;catcher;thrower": 8,
        "main;catcher;thrower;leaf": 8,
        "main;ends_in_call": 24,
        "main;ends_in_call;printf": 24,
    }
    assert found == without(expected, *left_alone & {"catcher"})


@pytest.mark.parametrize("name", ["libstdc++.so.6", "libm.so.6"])
def test_objdump_finds_no_way_into_a_patch(name):
    file = library(name)
    made = plan(file)
    listing = run("objdump", "-d", "--no-show-raw-insn", file).stdout
    ops = [(int(at, 16), op) for at, op in re.findall(r"(?m)^ +([0-9a-f]+):\t(.*)", listing)]
    starts = [address for address, _ in ops]
    ways_in = {int(to, 16) for to in re.findall(r"\t(?:j\w+|call) +([0-9a-f]+) ", listing)}
    ways_in |= {after for (_, op), after in zip(ops, starts[1:]) if "call" in op.split()[:1]}
    moves = {address for address, _ in made["moves"]}
    for address, size, _, _ in made["patches"]:
        at = bisect.bisect_left(starts, address)
        assert starts[at] == address
        assert address % 64 != 63 and address % 4096 + size <= 4096
        assert ways_in.isdisjoint(range(address + 1, address + size)), hex(address)
        for inner, op in ops[at : bisect.bisect_left(starts, address + size)]:
            assert not re.match("syscall|ud2|endbr64", op), hex(inner)
            assert inner == address or inner in moves or re.search("nop|xchg +%ax|int3", op)
    assert made["functions"] >= 0.85 * (made["functions"] + len(made["skipped"])) > 500


def test_each_exit_site_is_followed_by_a_way_out():
    made = plan(library("libstdc++.so.6"))
    code = bytes.fromhex(made["code"])
    patched = {trampoline for _, _, trampoline, _ in made["patches"]}
    assert {kind for _, _, kind in made["sites"]} == {ENTER, EXIT, LANDING}
    for offset, _, kind in made["sites"]:
        assert code[offset : offset + 5] == b"\xa9\0\0\0\0"
        if kind == EXIT:
            assert re.match(rb"\xc3|\xe9|\x3e?\xf2?[\x40-\x4f]?\xff", code[offset + 5 : offset + 9])
        else:
            assert offset - 5 * (kind == LANDING) in patched


def test_a_file_without_section_headers_has_the_same_functions(traps):
    run("strip", "-o", "stripped", traps)
    whole, bare = plan("stripped"), plan(without_sections("stripped"))
    assert (bare["sites"], bare["patches"]) == (whole["sites"], whole["patches"])


def test_imports_that_cannot_bear_a_stub_are_left_out():
    own = re.findall(r"\t(\w+);", (ROOT / "librec/librec.map").read_text())
    names = [*own, "_setjmp", "vfork", "dlsym", "swapcontext", "_Unwind_Resume", "__asan_init"]
    names += ["rec_field_new", "puts"]
    calls = "".join(f"call {name}@PLT\n" for name in names)
    Path("calls.s").write_text(f"f: .cfi_startproc\n{calls}ret\n.cfi_endproc\n")
    run("gcc", "-shared", "-nostdlib", "-Wa,--noexecstack", "-o", "calls.so", "calls.s")
    made = plan("calls.so")
    # It imports rec_module_open_, and so counts as having hooks of its own.
    assert (made["imports"], made["functions"], len(made["patches"])) == (2, 0, 2)


@pytest.mark.parametrize(
    "name, kinds",
    [
        ("libc.so.6", {LONGJMP, VFORK, BACKTRACE, LOOKUP, LOAD, *EXECS}),
        ("ld-linux-x86-64.so.2", {LOADER}),
    ],
)
def test_diversions_need_no_survey_of_the_whole_file(name, kinds):
    quick, whole = plan(library(name), DIVERSIONS), plan(library(name), DIVERSIONS | FUNCTIONS)
    assert quick["refusal"] == whole["refusal"] == ""
    assert {kind for _, _, kind in quick["sites"]} == kinds
    assert [offset for offset, _, _ in quick["sites"]] == [each[2] for each in quick["patches"]]
    assert {each[0] for each in quick["patches"]} <= {each[0] for each in whole["patches"]}


def test_a_diversion_with_no_room_is_named_and_the_others_stay():
    source = ".globl {0}\n.type {0}, @function\n{0}: .cfi_startproc\n{1}\nret\n.cfi_endproc\n"
    Path("c.s").write_text(source.format("vfork", "") + source.format("dlopen", "mov $0, %eax"))
    run("gcc", "-shared", "-nostdlib", "-Wa,--noexecstack", "-o", "c.so", "c.s")
    made = plan("c.so", DIVERSIONS)
    assert made["refusal"] == "there is no room for a jump in vfork"
    assert [kind for _, _, kind in made["sites"]] == [LOAD]


@pytest.mark.parametrize("wishes", [DIVERSIONS, DIVERSIONS | FUNCTIONS])
@pytest.mark.parametrize("other, kinds", [("", [VFORK, LOAD]), ("jne 1b", [LOAD])])
def test_a_loop_in_a_diverted_entry_is_moved_unless_other_code_joins_it(wishes, other, kinds):
    source = ".globl {0}\n.type {0}, @function\n{0}: .cfi_startproc\n{1}\nret\n.cfi_endproc\n"
    loop = "xor %eax, %eax\n1: add $1000, %eax\nadd $1000, %eax\ncmp $9000, %eax\njb 1b"
    joins = "mov $0, %eax\ncmp $1000, %edi\n" + other
    Path("c.s").write_text(source.format("vfork", loop) + source.format("dlopen", joins))
    run("gcc", "-shared", "-nostdlib", "-Wa,--noexecstack", "-o", "c.so", "c.s")
    assert [kind for _, _, kind in plan("c.so", wishes)["sites"] if kind > LANDING] == kinds


@pytest.mark.parametrize(
    "offset, value, refusal",
    [
        (1, b"?", "it is not an ELF file"),
        (4, b"\1", "it is built for 32 bits"),
        (16, b"\1", "it is neither a program nor a shared library"),
        (18, b"\xb7", "it is built for another processor than x86-64"),
        (39, b"\1", "its ELF headers are damaged"),
    ],
)
def test_a_foreign_file_is_refused(traps, offset, value, refusal):
    image = traps.read_bytes()
    Path("foreign").write_bytes(image[:offset] + value + image[offset + 1 :])
    assert plan("foreign")["refusal"] == refusal


@pytest.mark.parametrize(
    "source, flags, refusal",
    [
        ("f: .quad f", ["-Wl,-z,notext"], "it has text relocations"),
        ("ret", ["-Wl,-Ttext-segment=0x80000000"], "it has addresses of 2 GiB or more"),
        (".fill 1000, 1, 0xc3", [], "it has no unwind tables"),
        ('.section .go.buildinfo, "a"\n.byte 1', [], "it is written in Go, which moves its stacks"),
    ],
)
def test_a_file_that_cannot_be_patched_is_refused(source, flags, refusal):
    Path("odd.s").write_text(source + "\n")
    run("gcc", "-shared", "-nostdlib", "-Wa,--noexecstack", *flags, "-o", "odd.so", "odd.s")
    made = plan("odd.so")
    assert (made["refusal"], made["patches"]) == (refusal, [])


def test_a_library_of_data_is_no_loss():
    Path("data.c").write_text("const int numbers[100] = {1};")
    run("gcc", "-shared", "-Wl,--no-ld-generated-unwind-info", "-o", "data.so", "data.c")
    made = plan("data.so")
    assert (made["refusal"], made["functions"], made["skipped"]) == ("", 0, [])
