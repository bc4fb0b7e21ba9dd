"""Draws a program from a seed.

A step is drawn only where it is *allowed*: a jump needs a guard around it, a yield needs a fiber.
The set of what is allowed holds kinds of step, and the numbers of the guards that are in reach.
"""

import random
from dataclasses import dataclass, field

WEIGHTS = {
    **{"call": 9, "sort": 1, "search": 1, "signal": 2, "span": 4, "guard": 3, "try": 3},
    **{"destructor": 2, "fibers": 1.5, "yield": 6, "threads": 1, "fork": 1, "hot": 1},
    **{"churn": 0.7, "end": 4, "jump": 5, "throw": 5, "quit": 2},
}
CALLS = {"call", "sort", "search", "signal"}
ESCAPES = {"jump", "throw", "quit"}
ANYWHERE = CALLS | {"span", "guard", "try", "destructor"}
NOT_IN_HANDLERS = {"fibers", "yield", "threads", "hot", "churn", "throw", "quit"}
SIGNALS_MAX = 28
GUARDS_MAX = 256
HOT_CALLS = (1050, 350)  # before and after a flush, which lets muting and patching take hold


@dataclass
class Step:
    kind: str
    how: str = ""
    number: int = 0  # of a guard, signal or span
    targets: tuple = ()  # functions
    body: tuple = ()  # steps


@dataclass(eq=False)
class Function:
    number: int
    role: str  # plain, compare, handler or entry
    allowed: set
    traced: bool
    in_library: bool
    depth: int  # how often it calls itself
    ends_in_tail_call: bool
    steps: list = field(default_factory=list)

    @property
    def name(self):
        return f"f{self.number}"


class Program:
    def __init__(self, seed, cxx):
        self.random, self.cxx = random.Random(seed), cxx
        self.functions = []  # each after those that it calls
        self.counts = dict.fromkeys(["function", "guard", "signal", "span"], 0)
        usual = {"fibers", "threads", "fork", "hot", "churn"}
        scenes = [Step("call", targets=(self.function("plain", usual, 4),)) for _ in range(4)]
        last = Step("call", targets=(self.function("plain", {"fibers", "end"}, 4),))
        self.scenes = [*scenes, *self.random.sample(scenes, 2), last]

    def count(self, what):
        self.counts[what] += 1
        return self.counts[what]

    def chance(self, share):
        return self.random.random() < share

    def function(self, role, allowed, room):
        fit = [old for old in self.functions if old.role == role and old.allowed <= allowed]
        if fit and room < 4 and self.chance(0.3 if room else 0.7):
            return self.random.choice(fit)
        function = Function(
            self.count("function"),
            role,
            allowed,
            traced=self.chance(0.93),
            in_library=self.chance(0.3),
            depth=self.random.randint(1, 3) if role == "plain" and self.chance(0.12) else 0,
            ends_in_tail_call=self.chance(0.7),
        )
        function.steps = self.steps(allowed, room, self.random.randint(1, 3 if room else 1))
        if room and self.chance(0.4) and function.steps[-1].kind not in ESCAPES:
            function.steps += self.steps(allowed, room, 1, CALLS)
        self.functions.append(function)
        return function

    def steps(self, allowed, room, count, only=WEIGHTS):
        kinds = ANYWHERE | allowed if room else allowed & {"yield", "end", "throw", "quit"}
        kinds = kinds | ({"jump"} if guards_in(allowed) else set())
        kinds -= set() if self.cxx else {"try", "destructor"}
        kinds -= {"signal"} if self.counts["signal"] >= SIGNALS_MAX else set()
        kinds -= {"guard"} if self.counts["guard"] >= GUARDS_MAX - 1 else set()
        kinds = [kind for kind in only if kind in WEIGHTS and kind in kinds]
        steps = []
        while kinds and len(steps) < count and not (steps and steps[-1].kind in ESCAPES):
            kind = self.random.choices(sorted(kinds), [WEIGHTS[k] for k in sorted(kinds)])[0]
            steps.append(self.step(kind, allowed, room - 1))
        return steps

    def step(self, kind, allowed, room):
        pick = self.random.choice
        staying = allowed - ESCAPES - guards_in(allowed)

        def target(role, allowed, room=room):
            return (self.function(role, allowed, room),)

        # No span begins between a guard and its calls: a recorder could not tell that it was left.
        def calls(allowed):
            return self.steps(allowed, room + 1, pick([1, 2]), CALLS)

        if kind == "call":
            return Step(kind, pick(["", "", "pointer"]), targets=target("plain", allowed))
        if kind in ("sort", "search"):
            return Step(kind, targets=target("compare", allowed))
        if kind == "signal":
            number, handler = self.count(kind), target("handler", allowed - NOT_IN_HANDLERS)
            return Step(kind, pick(["0", "SA_ONSTACK"]), number, handler)
        if kind == "span":
            how = pick(["scope", "scope", "macro", "function", "named"])
            return Step(kind, how, self.count(kind), body=self.steps(allowed, room, pick([1, 2])))
        if kind == "guard":
            number = self.count(kind)
            return Step(kind, number=number, body=calls(allowed | {number}))
        if kind == "jump":
            guard = pick(sorted(guards_in(allowed)))
            return Step(kind, pick(["longjmp", "_longjmp", "siglongjmp"]), guard)
        if kind == "try":
            how = "rethrow" if "throw" in allowed and self.chance(0.6) else ""
            return Step(kind, how, 0, target("entry", set(), 1), calls(allowed | {"throw"}))
        if kind == "destructor":
            return Step(kind, "", 0, target("entry", set(), 1), calls(allowed - guards_in(allowed)))
        if kind == "fibers":
            inside = staying - {"threads"} | {"yield"}
            entries = target("entry", inside) + target("entry", inside)
            return Step(kind, targets=entries, body=calls(allowed))
        if kind == "threads":
            inside = staying & {"fibers", "hot", "churn"}
            entries = target("entry", inside | {"quit"}) * pick([1, 2])
            return Step(kind, targets=entries, body=calls(inside))
        if kind == "fork":
            return Step(kind, pick(["", "", "exit", "_exit", "kill"]), body=calls(staying))
        if kind == "hot":
            return Step(kind, targets=target("plain", set(), pick([0, 1, 1, 2])))
        return Step(kind)


def guards_in(allowed):
    return {item for item in allowed if isinstance(item, int)}
