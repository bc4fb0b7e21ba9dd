"""REC_SAMPLE keeps one in N spans, each with all that belongs to it."""

import re
from pathlib import Path

import pytest
from harness import paths, record, rectrace
from playing import events, faults, logical_paths, play
from tracing import compile_traced

HOOKS = pytest.mark.parametrize("hooks", ["gcc", "plain"])


@pytest.mark.parametrize("name", ["request", "made-at-run-time"])
def test_one_outermost_span_in_n_is_kept_whole(name):
    play(f"100( +{name} @{name} +a +b log -b -a +{name} -{name} -{name} )", REC_SAMPLE=10)
    assert paths() == {f"{name}{rest}": 10 for rest in ["", ";a", ";a;b", f";{name}"]}
    assert len(events("span.attr")) == len(events("log")) == 10
    done = rectrace("report")
    assert "1 in 10" in done.stdout + done.stderr


def test_a_name_samples_inside_a_long_lived_span():
    play("+a 20( +request +b -b -request +b -b ) -a", REC_SAMPLE="request:5")
    assert paths() == {"a": 1, "a;request": 4, "a;request;b": 4, "a;b": 20}


def test_threads_with_one_span_each_are_sampled_too():
    play("12( thread( +request -request ) )", REC_SAMPLE=4)
    assert paths() == {"request": 3}


def test_sampling_inside_a_subtree_rule():
    script = "+b -b +a 20( +request +b -b -request ) -a"
    play(script, REC_FILTER="a/**", REC_SAMPLE="request:5")
    assert paths() == {"a": 1, "a;request": 4, "a;request;b": 4}


def test_a_free_is_kept_in_a_span_that_is_not():
    play("4( +request free log -request )", REC_SAMPLE=4)
    assert (len(events("mem.free")), len(events("log"))) == (4, 1)


def test_tasks_and_links_follow_the_span_that_made_them():
    handed_off = "+request begin:t +a suspend:t make:l -request"
    elsewhere = "thread( resume:t +b -b -a end:t link:l +b +a -a -b unlink:l )"
    play(f"12( {handed_off} {elsewhere} )", REC_SAMPLE=4)
    ends = ["", ";t", ";t;a", ";t;a;b", ";b", ";b;a"]
    assert logical_paths() == {f"request{end}": 3 for end in ends}
    assert faults() == []


def test_outermost_tasks_are_sampled_apart_from_each_other():
    play("6( begin:t suspend:t begin:u suspend:u resume:t +a -a end:t end:u )", REC_SAMPLE=3)
    assert paths() == {"t": 2, "t;a": 2, "u": 2}


def test_a_thread_is_itself_again_after_many_nested_links():
    script = "+request -request +request make:l -request 9( link:l ) 9( unlink:l ) 4( +a -a )"
    play(script, REC_SAMPLE=2)
    assert paths() == {"request": 1, "a": 2}


@HOOKS
@pytest.mark.parametrize(
    "sample, script, tree",
    [
        ("5", "20( f( +a g( f( ) ) -a ) )", {"f": 4, "f;a": 4, "f;a;g": 4, "f;a;g;f": 4}),
        ("g:5", "f( 20( g( +a -a g( ) ) ) )", {"f": 1, "f;g": 4, "f;g;a": 4, "f;g;g": 4}),
        ("a:5", "f( 20( +a g( ) -a g( ) ) )", {"f": 1, "f;a": 4, "f;a;g": 4, "f;g": 20}),
    ],
)
def test_traced_functions_are_sampled(hooks, sample, script, tree):
    play(script, hooks, REC_SAMPLE=sample)
    assert paths() == tree
    assert faults() == []


def test_the_count_goes_on_past_the_first_traced_function():
    Path("late.c").write_text(
        """#include <librec.h>
        __attribute__((noipa)) void work(void) {}
        __attribute__((no_instrument_function)) int main(void)
        { for (int i = 0; i < 9; i++) { rec_span_t s = span_enter("s"); span_attr(s, "i", i);
          if (i >= 2) work(); span_exit(s); } }"""
    )
    record(compile_traced("gcc", "-O2", "late.c", output="late"), env={"REC_SAMPLE": "4"})
    assert re.findall(r"\bi = (\d)", rectrace("tree", "--calls").stdout) == ["0", "4", "8"]


def test_the_rate_can_change():
    play("4( +a -a ) sample=10 30( +b -b ) sample=request:2 8( +request -request ) sample=1 +a -a")
    assert paths() == {"a": 5, "b": 3, "request": 4}


def test_switching_sampling_off_reaches_into_a_span_that_it_left_out():
    play("+a -a +a +b -b sample=1 +b log -b +named -named -a", REC_SAMPLE=2)
    assert paths() == {"a": 1, "b": 1, "named": 1}
    assert len(events("log")) == 1


@pytest.mark.parametrize("change", ["filter=-nothing", "level=info", "paused=1 paused=0"])
def test_another_change_keeps_samples_whole(change):
    inside = f"make:l link:l {change} +b -b unlink:l +b -b"
    play(f"+named {inside} -named sample=named:2 8( +named -named )", REC_SAMPLE=2)
    assert paths() == {"named": 5, "named;b": 2}


@HOOKS
def test_a_skipped_function_that_returns_in_a_pause_hides_nothing_later(hooks):
    play("f( ) f( paused=1 ) paused=0 8( +a -a )", hooks, REC_SAMPLE=2)
    assert paths() == {"f": 1, "a": 4}
