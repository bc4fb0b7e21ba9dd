"""Runs a program on paper. Nothing here knows how librec works.

Steps are Python generators, so that a fiber can yield, and jumps are Python exceptions.
"""

import functools
import itertools
from dataclasses import dataclass

from .program import ESCAPES, HOT_CALLS, Program

FORKS_MAX = 2
CALLS_MAX = 12000
# The library calls of each kind of step.
IMPORTS = {"sort": "qsort", "search": "bsearch", "signal": "raise"}


@dataclass(eq=False)
class Call:
    name: str
    parent: "Call | None"  # that of a task is in another flow
    flow: str
    thread: str
    owner: "Call | None" = None  # the function that a span is written in, if that is traced
    end: str = "open"  # or "unwound", or "" if it returned
    before_fork: bool = False
    inherited: bool = False


@dataclass
class Flow:
    name: str
    thread: str
    top: Call | None = None
    function: Call | None = None  # the one that is running, if it is traced
    made: int = 0

    def make(self, is_thread):
        self.made += 1
        name = f"{self.name}.{self.made}"
        return Flow(name, name if is_thread else self.thread)


class Escape(Exception):
    """Its arguments are the kind of step, and the number of the guard."""


class Death(Exception):
    pass


class TooLong(Exception):
    pass


class Process:
    """The calls, in order, of the first process or of its child with this number."""

    def __init__(self, program, dies, libcalls, number=0):
        self.cxx, self.dies, self.libcalls, self.number = program.cxx, dies, libcalls, number
        self.calls, self.kinds, self.forks, self.ran = [], set(), 0, 0
        self.is_child = False
        try:
            list(self.steps(program.scenes, Flow("main", "main")))
        except Death:
            pass

    def frame(self, name, flow, inside, cleans_up=()):
        if len(self.calls) > CALLS_MAX * (1 + self.libcalls):
            raise TooLong
        call = flow.top = Call(name, flow.top, flow.name, flow.thread, flow.function)
        self.calls.append(call)
        try:
            yield from inside
        except Escape as escape:
            call.end, flow.top = "" if escape.args[0] in cleans_up else "unwound", call.parent
            raise
        call.end, flow.top = "", call.parent

    def call(self, function, flow, depth=None):
        inside = self.body(function, flow, function.depth if depth is None else depth)
        return self.frame(function.name, flow, inside) if function.traced else inside

    def body(self, function, flow, depth):
        self.ran += function.number
        caller, flow.function = flow.function, flow.top if function.traced else None
        try:
            if depth:
                yield from self.call(function, flow, depth - 1)
            if not depth or not function.ends_in_tail_call:
                yield from self.steps(function.steps, flow)
        finally:
            flow.function = caller

    def steps(self, steps, flow):
        for step in steps:
            self.kinds.add(step.kind)
            if step.kind in ESCAPES:
                raise Escape(step.kind, step.number)
            yield from getattr(self, f"do_{step.kind}")(step, flow) or ()

    def catching(self, inside, *wanted):
        try:
            yield from inside
        except Escape as escape:
            if escape.args != wanted:
                raise
            return True

    def do_call(self, step, flow):
        return self.call(step.targets[0], flow)

    def do_sort(self, step, flow):
        inside = self.do_call(step, flow)
        return self.frame(IMPORTS[step.kind], flow, inside) if self.libcalls else inside

    do_search = do_signal = do_sort

    def do_hot(self, step, flow):
        for _ in range(sum(HOT_CALLS)):
            yield from self.do_call(step, flow)

    def do_span(self, step, flow):
        cleans_up = ("throw", "quit") if self.cxx and step.how == "scope" else ()
        return self.frame(f"s{step.number}", flow, self.steps(step.body, flow), cleans_up)

    def do_guard(self, step, flow):
        return self.catching(self.steps(step.body, flow), "jump", step.number)

    def do_try(self, step, flow):
        if (yield from self.catching(self.steps(step.body, flow), "throw", 0)):
            yield from self.do_call(step, flow)
            if step.how == "rethrow":
                raise Escape("throw", 0)

    def do_destructor(self, step, flow):
        try:
            yield from self.steps(step.body, flow)
        except Escape:
            yield from self.do_call(step, flow)
            raise
        yield from self.do_call(step, flow)

    def do_fibers(self, step, flow):
        def fiber(entry, own):
            own.top = flow.top
            yield from self.frame(own.name, own, self.call(entry, own))

        fibers = [fiber(entry, flow.make(False)) for entry in step.targets]
        while any([next(each, False) for each in fibers]):
            yield from self.steps(step.body, flow)

    def do_yield(self, step, flow):
        yield True

    def do_threads(self, step, flow):
        for entry in step.targets:
            list(self.catching(self.call(entry, flow.make(True)), "quit", 0))
        return self.steps(step.body, flow)

    def do_fork(self, step, flow):
        if self.is_child or self.forks == FORKS_MAX:
            return
        self.forks += 1
        if self.forks == self.number:
            self.is_child = True
            for call in self.calls:
                call.before_fork, call.inherited = True, call.end == "open"
            yield from self.steps(step.body, flow)
            if step.how:
                raise Death

    def do_churn(self, step, flow):
        pass

    def do_end(self, step, flow):
        if self.dies:
            raise Death


@functools.lru_cache(maxsize=2)
def processes(program, dies, libcalls=False):
    first = Process(program, dies, libcalls)
    return [first, *(Process(program, dies, libcalls, n + 1) for n in range(first.forks))]


def draw(seed, cxx):
    """The seed's first program that is of a useful size, and has a hot loop and a place to end."""
    for attempt in itertools.count():
        program = Program(f"{seed}/{attempt}", cxx)
        try:
            if len(program.functions) < 120:
                if {"hot", "end"} <= processes(program, False)[0].kinds:
                    return program
        except TooLong:
            pass
