"""People get short names that stay apart and work as arguments. Machines get the long ones."""

import re
from pathlib import Path

import pytest
from harness import as_json, dump, lines, record, rectrace, report, run
from playing import play
from terminal import on_terminal, rows_of, width
from tracing import compile_traced, compilers, traced, x86_64_only

NO_LIBRARY = {"REC_FILTER": "-std::*,-__gnu_cxx::*,-operator new*,-__clang*"}
NESTED = "app::Queue<std::map<std::string, std::vector<std::string>>>::push"
SHOWN = {
    "app::Queue<int>::push",
    NESTED,
    "app::Queue<std::unordered_map<int, std::unique_ptr<std::wstring>>>::push",
    "app::Queue<std::map<int, int, std::greater<int>>>::push",
    "app::Money::operator<",
    "app::Money::operator<< <int>",
    "app::Money::operator<< <char>",
    "app::Money::operator>>",
    "app::Money::operator()()",
    "app::Money::operator()() const",
    "app::Money::operator std::string",
    "api::v1::get",
    "api::v2::get",
    "hidden",
}


def record_names(cc="gcc", level="-O0", env=NO_LIBRARY):
    program = traced(cc, level, "-std=c++17", "names.cc")
    record(program, env=env)
    return program


def names_in(table):
    start = table[0].index("NAME")
    return [row[start:].lstrip("|`-+ ") for row in rows_of(table)]


def found_by(name):
    return {call["name"] for call in as_json("slowest", name)["instances"]}


def symbols_as_functions(symbols):
    text = "".join(
        f'.type "{s}",@function\n"{s}": call __fentry__\ncall __return__\n'
        f'ret\n.size "{s}",.-"{s}"\n'
        for s in symbols
    )
    calls = "".join(f'call "{symbol}"\n' for symbol in symbols)
    text += f".globl main\nmain: push %rax\n{calls}pop %rax\nxor %eax,%eax\nret\n"
    Path("made.s").write_text(text + '.section .note.GNU-stack,""\n')
    record(compile_traced("gcc", "made.s", output="made"))


@compilers
def test_names_have_only_what_tells_them_apart(cc):
    record_names(cc)
    assert SHOWN <= set(names_in(lines("report")))
    for command in ["tree", "tree --calls", "slowest push", "slowest main --explain"]:
        text = rectrace(*command.split()).stdout
        assert not re.search(r"basic_string|allocator|__cxx11|abi:|app::v2|anonymous", text)


def test_machines_and_full_names_get_everything():
    program = record_names()
    symbols = [line.split()[-1] for line in run("nm", program).stdout.splitlines()]
    full = set(run("c++filt", *symbols).stdout.splitlines())
    assert set(names_in(on_terminal(80, "tree", "--full-names"))) == set(report("--full-names"))
    assert set(report("--full-names")) <= full
    long = {name.partition("::push(")[0] + "::push" for name in full if "Queue" in name}
    assert len(long) == 4 and long <= set(report()) and long <= {e.get("name") for e in dump()}
    for command in ["report --csv", "export --format folded", "export --format chrome"]:
        assert all(name in rectrace(*command.split()).stdout for name in long)


@pytest.mark.parametrize("columns", [66, 80, 110])
def test_a_terminal_gets_names_that_fit_and_can_be_typed(columns):
    record_names()
    table = on_terminal(columns, "tree")
    assert columns < 80 or max(map(width, rows_of(table))) <= columns
    found = {name: found_by(name) for name in names_in(table)}
    assert all(len(names) == 1 for names in found.values()), found
    assert set.union(*found.values()) == set(report()) and len(found) == len(report())
    for shown, (name,) in found.items():
        assert (
            re.search(
                r"(operator[<>()]*|\w+)[^:]*$",
                name.split(" std::")[0] if "operator" in name else name,
            )[1]
            in shown
        )


def test_names_of_the_library_stay_apart_in_rows_of_a_sane_length():
    record_names(env={})
    names = names_in(lines("report"))
    assert len(set(names)) == len(report()) > 50 and max(map(width, names)) <= 100
    assert max(map(len, report())) > 400


def test_a_shown_name_with_commas_is_one_name():
    record_names()
    assert len(report("--focus", NESTED)) == 1
    assert len(report("--hide", NESTED)) == len(report()) - 1
    assert len(report("--focus", "DBImpl::Write,hidden")) == 2


def test_the_end_of_a_name_finds_it_unless_a_whole_one_matches():
    record_names()
    assert found_by("DBImpl::Write") == {"leveldb::DBImpl::Write"}
    assert found_by("open_all") == {"open_all"}
    assert found_by("Queue<int>::push(int const&)") == {"app::v2::Queue<int>::push"}
    assert found_by("v1::get") == {"api::v1::get"} and len(found_by("Money::*")) == 7
    assert rectrace("slowest", "DBImpl::Write").stderr == ""
    both = "'Write' stands for 'leveldb::DBImpl::Write' and 'leveldb::MyDBImpl::Write'"
    assert both in rectrace("slowest", "Write").stderr
    failed = rectrace("report", "--fail-if", "DBImpl::Write.calls>0", status=1).stderr
    assert "leveldb::DBImpl::Write.calls is 1" in failed
    pair = ["diff", "--stats", "trace.rtrace", "trace.rtrace"]
    assert both in rectrace(*pair, "--fail-if", "Write.calls>0").stderr
    assert names_in(lines(*pair, "--focus", NESTED))[0].endswith(NESTED)


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("dbimpl::write", "'leveldb::DBImpl::Write'"),
        ("DBImpl::Wirte", "'leveldb::DBImpl::Write'"),
        ("pl::Write", "'leveldb::DBImpl::Write' or 'leveldb::MyDBImpl::Write'?"),
        ("Pipel", "'app::Pipeline::run'?"),
        ("Stack::push", "'app::Queue::push'?"),
        ("api::v3::get", "'api::v1::get' or 'api::v2::get'?"),
    ],
)
def test_a_name_that_matches_nothing_gets_suggestions(typed, meant):
    record_names()
    assert f"did you mean {meant}" in rectrace("slowest", typed, status=2).stderr


@pytest.mark.parametrize(
    "flag", ["--filter=DBImpl::Write", "--filter=-DBImpl::Write", "--sample=DBImpl::Write:2"]
)
def test_record_says_what_a_rule_meant(flag):
    program = record_names()
    assert "did you mean 'leveldb::DBImpl::Write'?" in rectrace("record", flag, program).stderr
    whole = flag.replace("DBImpl", "leveldb::DBImpl")
    assert "did you mean" not in rectrace("record", whole, program).stderr


@x86_64_only
def test_args_takes_the_end_of_a_name():
    program = record_names()
    names = "Money::operator>>,Queue<std::map<int, int, ...>>::push"
    assert "--args" not in rectrace("record", "--args", names, program).stderr
    assert as_json("slowest", "operator>>")["instances"][0]["values"]
    assert not as_json("slowest", "operator<")["instances"][0]["values"]


@x86_64_only
def test_other_libraries_and_rust():
    string = "NSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE"
    drop = "_ZN4core3ptr{}drop_in_place$LT${}$GT$17hf9376bca86e4cb5{}E"
    symbols_as_functions(
        [
            f"_Z{string}6appendEPKc",
            "_ZNSt3__16vectorIiNS_9allocatorIiEEE5clearB7v170006Ev",
            "_ZNSt3__16vectorIlNS_9allocatorIlEEE5clearB7v170006Ev",
            "_ZN8nlohmann16json_abi_v3_11_26detail5lexer4scanEv",
            drop.format(23, "u8", 1),
            drop.format(24, "u16", 2),
            "_ZN27_$LT$Cow$u20$as$u20$Add$GT$3add17hf9376bca86e4cb53E",
            "_ZN37_$LT$Cow$u20$as$u20$Add$LT$u8$GT$$GT$3add17hf9376bca86e4cb54E",
            "_RINvCs6GmmlP4bgsG_1r5twicedEB2_",
            "_RINvCs6GmmlP4bgsG_1r5twicelEB2_",
        ]
    )
    assert set(names_in(lines("report"))) == {
        "std::string::append",
        "std::vector<int>::clear",
        "std::vector<long>::clear",
        "nlohmann::detail::lexer::scan",
        "core::ptr::drop_in_place<u8>",
        "core::ptr::drop_in_place<u16>",
        "<Cow as Add>::add",
        "<Cow as Add<u8>>::add",
        "r::twice::<f64>",
        "r::twice::<i32>",
    }
    assert len(found_by("drop_in_place")) == 2 and found_by("twice::<f64>") == {"r::twice::<f64>"}


def test_long_spans_are_cut_between_characters_and_escapes():
    spans = ["\x1b語e\u0301" * 300 + middle + "語\x1b" * 300 for middle in "ab"]
    play(" ".join(f"+{span} -{span}" for span in spans))
    for table in [lines("tree"), *(on_terminal(columns, "tree") for columns in range(70, 77))]:
        names = names_in(table)
        for name in names:
            assert re.fullmatch(r"(\\x1b|語|e\u0301)+\.\.\.(\\x1b|語)+ #\w+", name)
        assert set.union(*map(found_by, names)) == set(spans) and len(found_by(names[0])) == 1


@pytest.mark.slow
@x86_64_only
def test_very_many_instances_and_very_long_names():
    scope = "N" + "".join(f"30{letter * 30}" for letter in "abc")
    symbols = [f"_Z{scope}3BoxILi{n}EE40{'d' * 40}3runEv" for n in range(20000)]
    symbols_as_functions([*symbols, *("x" * 30000 + middle + "y" * 30000 for middle in "ab")])
    names = names_in(lines("report"))
    assert len(set(names)) == len(symbols) + 2 and max(map(len, names)) <= 100
    assert sum("::run" in name for name in names) == len(symbols)
