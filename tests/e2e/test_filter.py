"""REC_FILTER, over functions and spans."""

from pathlib import Path

import pytest
from harness import paths, record, rectrace
from tracing import CLANG, compile_traced, scene, traced, tree_of, without

builds = pytest.mark.parametrize(
    "build",
    [["gcc", "-O0"], ["gcc", "-O2"], pytest.param(["clang", "-O2"], marks=CLANG.marks)],
    ids=str,
)

GC = ["gc", "gc;collect", "gc;collect;sweep", "gc;collect;sweep;mark"]
EXPRESSION = ["parse_expr", *(f"parse_expr;{path}" for path in ["lex", "lex;helper", *GC])]
PARSE = ["parse", "parse;helper", *(f"parse;{path}" for path in EXPRESSION)]
EMIT = ["emit", "emit;write", "emit;write;helper", *(f"emit;{path}" for path in GC)]
WHOLE = dict.fromkeys(["main", *(f"main;{path}" for path in [*PARSE, "check", *EMIT])], 1)


def plain_names(tree):
    return {
        path.replace(" (parser.c)", "").replace(" (lexer.c)", ""): n for path, n in tree.items()
    }


def filtered(build, rules):
    return plain_names(tree_of(traced(*build, "parser.c", "lexer.c"), REC_FILTER=rules))


def cut(tree, root):
    return {path: calls for path, calls in tree.items() if root not in path.split(";")}


@builds
@pytest.mark.parametrize(
    "rules, expected",
    [
        ("", WHOLE),
        ("-parse_expr", without(WHOLE, "parse_expr")),
        ("-collect,-write", without(WHOLE, "collect", "write")),
        ("-parse*,-gc,-c[a-o]llec?", without(WHOLE, "parse", "parse_expr", "gc", "collect")),
        ("-parse*,parse", without(WHOLE, "parse_expr")),
        ("main,mark", {"main": 1, "main;mark": 2}),
        ("parse/**", dict.fromkeys(PARSE, 1)),
        ("-gc/**", cut(WHOLE, "gc")),
        ("-parse/**,-check/**", cut(cut(WHOLE, "parse"), "check")),
        ("-sweep/**", cut(WHOLE, "sweep")),
        ("write/**", {"write": 1, "write;helper": 1}),
        ("parse/**,-gc/**", cut(dict.fromkeys(PARSE, 1), "gc")),
        ("gc/**,-collect", {"gc": 2, "gc;sweep": 2, "gc;sweep;mark": 2}),
        ("-gc/**,mark", without(WHOLE, "gc", "collect", "sweep")),
        ("-gc/**,-collect", cut(WHOLE, "gc")),
        ("file:lexer.c", {"lex": 1, "lex;helper": 1}),
        ("-file:*/functions/parser.c", {"lex": 1, "lex;helper": 1}),
        ("module:parser,-lex/**", cut(WHOLE, "lex")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rules(build, rules, expected):
    assert filtered(build, rules) == expected


@pytest.mark.parametrize("hidden", [["middle"], ["last"], ["middle", "last"]], ids=str)
def test_children_of_a_hidden_tail_call_stay_under_its_caller(hidden):
    program = traced("gcc", "-O2", "shapes.c")
    rules = ",".join(f"-{name}" for name in hidden)
    assert scene(program, "tails", REC_FILTER=rules) == without(scene(program, "tails"), *hidden)


@pytest.mark.parametrize(
    "rule, names",
    [
        ("shapes::Box::*", {"shapes::Box::open", "shapes::Box::operator<<"}),
        ("shapes::area", {"shapes::area(int)", "shapes::area(double, char)"}),
        ("shapes::area(double, char)", {"shapes::area(double, char)"}),
        ("*Box<long>::open(*)", {"shapes::Box::open"}),
        ("_ZN6shapes4areaEi", {"shapes::area(int)"}),
    ],
)
def test_rules_match_demangled_names(rule, names):
    assert set(tree_of(traced("gcc", "-O2", "throws.cc"), "names", REC_FILTER=rule)) == names


@pytest.mark.parametrize("cc", ["gcc", CLANG])
@pytest.mark.parametrize("dwarf", ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5"])
def test_a_function_lives_in_the_header_that_defines_it(cc, dwarf):
    Path("lib").mkdir()
    Path("lib/tools.h").write_text("static void tool(void) {}\n")
    Path("main.c").write_text('#include "lib/tools.h"\nint main(void) { tool(); }\n')
    program = compile_traced(cc, dwarf, "main.c", output="program")
    assert tree_of(program, REC_FILTER="file:lib/*.h") == {"tool": 1}


def test_rules_from_a_file_as_an_editor_saves_it():
    text = "\ufeff# the parser\r\n\r\n  parse/**  # all of it\r\n-gc/**, -lex\r\n\t\r\n-helper"
    Path("rules.txt").write_bytes(text.encode())
    assert filtered(["gcc", "-O2"], "@rules.txt") == {"parse": 1, "parse;parse_expr": 1}
    assert "parse/**,-gc/**,-lex,-helper" in rectrace("info").stdout


@pytest.mark.parametrize(
    "rules, cause", [("@missing", "a file that exists"), ("a,-", "a pattern in each rule")]
)
def test_a_bad_filter_gives_one_message(rules, cause):
    done = record(traced("gcc", "-O2", "parser.c", "lexer.c"), env={"REC_FILTER": rules})
    assert done.stderr.count("\n") == 1 and "REC_FILTER" in done.stderr and cause in done.stderr


def test_a_rule_that_matches_nothing_says_so():
    program = traced("gcc", "-O2", "parser.c", "lexer.c")
    assert "'prase*' matched nothing" in record(program, env={"REC_FILTER": "lex,prase*"}).stderr
    assert paths() == {"lex": 1}
    record(program, env={"REC_FILTER": "prase*"})
    assert "prase*" in rectrace("tree", status=None).stderr
