"""The trace of an attach says what it lacks, and only that."""

import pytest
from attaching import Target, attached
from harness import info, rectrace, run
from test_attach import plans, pytestmark, record_work  # noqa: F401


def test_an_exec_ends_the_recording():
    script = "echo ready; read go; exec sh -c 'echo next; read go'"
    with Target("sh", "-c", script) as target:
        target.await_sleep()
        with attached(target.pid, end=None) as attach:
            assert target.do("\n") == "next"
    for said in attach.said, rectrace("report").stderr:
        assert f"ends where process {target.pid} ran another program" in said
        assert "lacks" not in said


@pytest.mark.parametrize("flags", [[], ["--filter", "step"]])
def test_a_library_that_an_earlier_attach_traced_is_not_warned_of(flags):
    library = """#include <unistd.h>
    static int hidden(char *byte) { return read(0, byte, 1) == 1 && write(1, "ok\\n", 3) == 3; }
    int answer(void) { char byte; return hidden(&byte); }"""
    program = """#include <unistd.h>
    int answer(void); int step(void) { int more = answer(); return more * 3; }
    int main(void) { write(1, "ready\\n", 6); while (step()); }"""
    run("gcc", "-shared", "-fPIC", "-s", "-xc", "-", "-o", "libbare.so", input=library)
    run("gcc", "-xc", "-", "-xnone", "./libbare.so", "-o", "program", input=program)
    with Target("./program") as target:
        assert "libbare.so" in record_work(target, "--instrument", "all")
        for _ in range(2):
            assert "warning" not in record_work(target, *flags) + rectrace("tree").stderr
            assert not info()["omissions"]
        assert "libbare.so" in record_work(target, "--instrument", "all")


def test_a_spawned_child_is_named():
    script = "echo ready; while read go; do /bin/echo done; done"
    with Target("sh", "-c", script) as target:
        assert "forked while rectrace was attached" in record_work(target, letters="\n")
