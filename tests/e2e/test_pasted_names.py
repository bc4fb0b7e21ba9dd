"""A name that is pasted from the screen or the source means that function, and no other."""

import pytest
from harness import as_json, record, rectrace, report
from playing import play
from terminal import on_terminal, rows_of, width
from tracing import traced


@pytest.fixture
def recorded():
    record(
        traced("gcc", "-O0", "-std=c++17", "pointers.cc"),
        env={"REC_FILTER": "-std::*,-__gnu_cxx::*,-operator new*"},
    )


def focused(pattern):
    names = report("--focus", pattern)
    return {name.removeprefix("db::Table::").split("(std")[0] for name in names}


def test_a_star_in_a_list_is_a_pointer(recorded):
    for typed in "f(char*)", "f(char *)", r"f(char\*)", "f(char *text)":
        assert focused(typed) == {"f(char*)"}, typed
    assert len(as_json("slowest", "f(char*)", "--json")["instances"]) == 1
    rectrace("report", "--fail-if", "f(char*).calls>1")
    assert len(focused("f(*)")) == 4 and rectrace("tree", "--focus", "f(*)").stderr == ""


def test_a_star_that_may_be_an_operator_stays_a_glob_with_a_warning(recorded):
    for scope in "db::Table::", "Table::":
        assert len(focused(scope + "operator*")) == 4
        assert scope + r"operator\*'" in rectrace("tree", "--focus", scope + "operator*").stderr
        assert focused(scope + r"operator\*") == {"operator*"}
    assert rectrace("tree", "--focus", "db::Table::*").stderr == ""


def test_a_list_is_split_outside_brackets(recorded):
    assert focused("Table::write(std::string const&, int),leaf") == {"write", "leaf"}
    assert focused("f(char*, int), f(char*)") == {"f(char*, int)", "f(char*)"}
    assert focused("Table::operator<,Table::operator>") == {"operator<", "operator>"}


def test_brackets_may_belong_to_different_spans():
    play("+a<1 -a<1 +b>2 -b>2 +c -c")
    assert focused("a<1,b>2") == {"a<1", "b>2"}


def test_parameters_may_be_spelt_as_in_the_source(recorded):
    assert focused("write(const std::string&, int)") == {"write"}
    assert focused("write(const std::string &key,int size)") == {"write"}
    assert focused("f(const char *)") == {"f(char const*)"}


def test_slips_are_answered(recorded):
    assert "did you mean 'Table::*'?" in rectrace("tree", "--focus=Table", status=2).stderr
    assert "--focus leaf" in rectrace("tree", "--inverted", "leaf", status=2).stderr
    assert "--focus" not in rectrace("info", "leaf", status=2).stderr
    assert rectrace("-q", "tree", "--hide=none").stderr == ""


def test_figures_give_way_to_names_on_a_narrow_terminal():
    names = [f"sqlite3VdbeMemMakeWrite{depth}" for depth in range(16)]
    steps = [f"+{name}" for name in names] + [f"-{name}" for name in reversed(names)]
    play(" ".join(steps), REC_CLOCK="monotonic")
    for command in "tree", "report":
        narrow, wide = on_terminal(80, command), on_terminal(200, command)
        assert max(map(width, narrow)) <= 80
        assert all("sqlite" in row for row in rows_of(narrow))
        assert len(narrow[0]) < len(wide[0]) and not any("narrow" in line for line in wide)
    assert {row.split()[-1] for row in rows_of(narrow)} == set(names)
    assert any(line.startswith("Too narrow for P99.9") for line in narrow)
    assert "P99.9" in on_terminal(80, "report", "--sort=p99.9")[0]
