"""What rectrace makes of a trace's plans and imports. The traces are forged."""

import json
from pathlib import Path

import pytest
from forge import EXIT, chunk, entry, log, structure, trace
from harness import as_json, info, paths, rectrace, report
from reference import Trace

NO_ROOM, LOOPS = "no room at an exit", "a jump into its first bytes"
MODULES = ["/none/program", "/none/libz.so"]


def plan(module=1, skipped=(), refusal="", **counts):
    """Each of `skipped` is an address, a name and a reason."""
    listed = b"".join(
        structure("Skipped", dict(address=address, name=name.encode(), reason=reason.encode()))
        for address, name, reason in skipped
    )
    return entry("Plan", module=module, skipped=listed, refusal=refusal.encode(), **counts)


def write(calls, *plans, path="trace.rtrace", **process):
    """`calls` is as in "main(a b(c))". "@2" after a name makes it an import of module 2, and a name
    that is a number is the address of a function with no symbol."""
    entries = [
        entry("Module", id=number, path=name.encode(), build_id=bytes([number] * 4))
        for number, name in enumerate(MODULES, 1)
    ]
    words, sites, codes = calls.replace("(", " ( ").replace(")", " ) ").split(), {}, []
    for word, following in zip(words, words[1:] + [""]):
        if word not in "()":
            codes.append(sites.setdefault(word, len(sites) + 3) + 1)
        codes += [EXIT] * (word != "(" and following != "(")
    for word, site in sites.items():
        name, _, caller = word.partition("@")
        fields = dict(address=int(name, 16)) if name[0] == "0" else dict(name=name.encode())
        fields = dict(module=int(caller or 1), address=site, imported=bool(caller)) | fields
        entries.append(entry("Site", id=site, kind=1, **fields))
    events = chunk(codes, next_id=1 + len(codes) // 2)
    Path(path).write_bytes(trace(log(*entries), *map(log, plans), events, **process))
    return path


SKIPS = [(0x10, "parse", NO_ROOM), (0x20, "", LOOPS), (0x30, "_ZN2ns3lexEi", NO_ROOM)]


def test_info_counts_the_skipped_by_reason_and_lists_them_when_asked():
    write("main(step)", plan(functions=1), plan(functions=97, imports=5, skipped=SKIPS))
    text = rectrace("info").stdout
    assert "97 of 100 traced" in text and "5 traced" in text and "ns::lex" not in text
    assert text.index(f"2: {NO_ROOM}") < text.index(f"1: {LOOPS}")
    text = rectrace("info", "--skipped").stdout
    assert f"program+0x20  ({LOOPS})" in text and f"ns::lex  ({NO_ROOM})" in text
    [module] = info()["instrumented"]
    assert (module["functions"], module["traced"], module["imports"]) == (100, 97, 5)
    assert module["reasons"] == [dict(reason=NO_ROOM, count=2), dict(reason=LOOPS, count=1)]
    assert [each["name"] for each in module["skipped"]] == ["parse", "program+0x20", "ns::lex"]
    listed = Trace(Path("trace.rtrace")).plans[1].skipped
    assert [each.address for each in listed] == [each["address"] for each in module["skipped"]]


def test_skipped_functions_are_no_lost_traffic_and_no_noise():
    write("main(step)", plan(functions=2, skipped=SKIPS))
    assert info()["all_traffic"] and not info()["omissions"]
    assert rectrace("tree").stderr == rectrace("tree", "--focus", "step").stderr == ""


def test_processes_with_the_same_plan_share_an_entry_of_info():
    same, other = plan(functions=2, skipped=SKIPS), plan(functions=5)
    files = [write("main", same, path=f"{n}.rtrace", id=n, pid=n) for n in range(1, 101)]
    files.append(write("main", same, other, path="other.rtrace", id=101, pid=101))
    modules = info(*files)["instrumented"]
    assert [(each["traced"], each["traces"]) for each in modules] == [(2, 100), (5, 1)]
    assert rectrace("info", *files).stdout.count(LOOPS) == 1


@pytest.mark.parametrize("command", ["tree", "report", "dump", "stacks", "info"])
def test_a_refusal_is_an_omission_in_every_command(command):
    write("main", plan(functions=1), plan(module=2, refusal="it is a Go program"))
    warning = "lacks calls in /none/libz.so that could not be instrumented (it is a Go program)"
    assert warning in rectrace(command).stderr


def test_refusals_are_merged_by_reason_and_keep_diff_from_a_verdict():
    write("main", plan(refusal="ban"), plan(module=2, refusal="ban"), plan(module=0, refusal="no"))
    assert [(each["cause"], each["count"]) for each in info()["omissions"]] == [
        ("refused", 2),
        ("refused", 1),
    ]
    assert not as_json("report")["all_traffic"]
    assert "(ban)" in rectrace("diff", "trace.rtrace", "trace.rtrace", status=2).stdout


def test_reasons_and_names_are_escaped():
    evil = "a\x1b[2J\0\nb"
    write("main", plan(functions=1, skipped=[(1, evil, evil)], refusal=evil))
    for words in ["info", "--skipped"], ["tree", "--hide", "a*"], ["cover"]:
        done = rectrace(*words)
        assert "[2J?" in done.stdout + done.stderr and "\x1b" not in done.stdout + done.stderr
    assert info()["instrumented"][0]["skipped"][0]["reason"] == evil.replace("\0", "?")


def test_a_list_that_is_cut_short_is_damage():
    write("main", plan(functions=1), entry("Plan", module=1, functions=9, skipped=b"\1\5ab"))
    assert [each["cause"] for each in info()["omissions"]] == ["damaged"]
    assert info()["instrumented"][0]["traced"] == 1 and paths() == {"main": 1}


@pytest.mark.parametrize(
    "words, status",
    [
        ("tree --focus parse", 2),
        ("tree --focus step,parse", 0),
        ("tree --hide parse/**", 0),
        ("slowest parse", 2),
        ("report --fail-if parse.calls>1", 2),
    ],
)
def test_a_selection_says_that_a_function_was_skipped(words, status):
    write("main(step)", plan(functions=2, skipped=SKIPS))
    errors = rectrace(*words.split(), status=status).stderr
    assert errors.count(f"matches parse, which --instrument skipped ({NO_ROOM})") == 1
    assert "matches no name" not in errors


@pytest.mark.parametrize("flags", [[], ["--stats", "--by", "path", "--fail-if", "*.calls>0"]])
def test_diff_leaves_out_what_either_run_skipped(flags):
    a = write("main(step _ZN2ns3lexEi(read))", plan(functions=4, skipped=SKIPS[:1]), path="a")
    b = write("main(parse(step) read)", plan(functions=4, skipped=SKIPS[2:]), path="b")
    done = rectrace("diff", "--json", *flags, a, b)
    assert "2 functions that --instrument skipped" in done.stderr
    assert json.loads(done.stdout)["skipped"] == 2
    rebuilt = write("main(parse(step) _ZN2ns3lexEi(read))", path="rebuilt")
    rectrace("diff", *flags, rebuilt, a)
    rectrace("diff", *flags, a, write("main(parse(step step) read)", path="other"), status=1)


def test_diff_cannot_focus_on_what_only_one_run_has():
    a = write("main(step)", plan(functions=2, skipped=SKIPS), path="a")
    b = write("main(parse(step))", path="b")
    errors = rectrace("diff", "--focus", "parse", a, b, status=2).stderr
    assert "--focus needs the calls of parse, which --instrument skipped in A" in errors


def test_functions_without_a_symbol_go_by_their_offsets():
    a = write("0x1a0(0x2b0 0x2b0)", plan(functions=3), path="a")
    assert paths(a, "--focus", "program+0x2b0") == {"program+0x2b0": 2}
    assert "program+0x2b0" in rectrace("export", "--format", "chrome", a).stdout
    rectrace("diff", a, a)
    b = write("0x1a0(0x2b0 0x3c0)", plan(functions=3), path="b")
    assert "program+0x3c0" in rectrace("diff", a, b, status=1).stdout


def test_calls_of_one_import_are_one_name_that_lies_in_no_module():
    write("main(read@1 inflate@1(inflate(read@2)))", plan(functions=2, imports=2))
    done = rectrace("report", "--json", "--source")
    assert {row["name"]: row["calls"] for row in json.loads(done.stdout)["spans"]} == {
        "main": 1,
        "read": 2,
        "inflate (import)": 1,
        "inflate": 1,
    }
    assert "libz" not in done.stderr
    [module] = as_json("cover")["files"]
    assert [function["name"] for function in module["functions"]] == ["inflate", "main"]
    rows = as_json("diff", "--stats", "trace.rtrace", "trace.rtrace")["spans"]
    assert len(rows) == 4


def test_a_part_is_shown_apart_and_covered_with_its_function():
    write("f(f.part.0) f.part.0 f _ZN2ns1gEi(_ZN2ns1gEi.part.0)", plan(functions=4))
    assert set(report()) == {"f", "f.part.0", "ns::g", "ns::g.part.0"}
    assert "ns::g(int) [clone .part.0]" in report("--full-names")
    [module] = as_json("cover")["files"]
    assert {each["name"]: each["calls"] for each in module["functions"]} == {"f": 3, "ns::g": 1}


def test_diff_matches_rust_functions_whatever_their_hash():
    a = write("_ZN1r4main17h086b0cfd890a8ea9E(_RNvCs6GmmlP4bgsG_1r5parse)", path="a")
    b = write("_ZN1r4main17h12c43d45e42526cdE(_RNvCsgEmfK2I1SDS_1r5parse)", path="b")
    assert "the same" in rectrace("diff", a, b).stdout
