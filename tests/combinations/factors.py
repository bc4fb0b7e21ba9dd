"""The features, and the choice of them that each seed stands for.

A feature joins as one row of BUILDING or RECORDING. If it changes the tree, expect.py must know.
"""

import functools
import itertools
import random
from dataclasses import dataclass, field

# So many seeds in a row share a program and its build, and so many builds cover every pair.
# A test says when a new factor needs more of either.
RUNS_PER_BUILD = 6
BUILDS_PER_ROUND = 28
RUNS_PER_ROUND = RUNS_PER_BUILD * BUILDS_PER_ROUND


@dataclass
class Effect:
    flags: str = ""  # for the compiler
    program_flags: str = ""  # the same, but not for the shared object
    env: dict = field(default_factory=dict)  # a value may name a field of expect.settings()
    launcher: str = ""  # flags of `rectrace record`


def env(**variables):
    return Effect(env=variables)


def switch(effect):
    return {"off": Effect(), "on": effect}


def setting(variable, *values):
    """The first value stands for leaving the variable unset."""
    return {values[0]: Effect(), **{value: env(**{variable: value}) for value in values[1:]}}


BUILDING = {
    "compiler": {"gcc": Effect(), "clang": Effect()},
    "hooks": {"rebuilt": Effect(), "instrumented": Effect(launcher="--instrument all")},
    "language": {"c": Effect(), "c++": Effect()},
    "library": switch(Effect(program_flags="-rdynamic")),
    "level": {level: Effect(f"-{level}") for level in ["O0", "O1", "O2", "O3", "Os"]},
    "lto": switch(Effect("-flto")),
    "linker": {name: Effect(f"-fuse-ld={name}") for name in ["bfd", "gold", "lld", "mold"]},
    "image": {
        "pie": Effect(),
        "no-pie": Effect(program_flags="-fno-pie -no-pie"),
        "static": Effect(program_flags="-static"),
    },
    "cet": switch(Effect("-fcf-protection=full")),
    "fortify": switch(Effect("-fstack-protector-strong -D_FORTIFY_SOURCE=2")),
    "no-plt": switch(Effect("-fno-plt")),
    "now": switch(Effect("-Wl,-z,now,-z,relro")),
    "clash": switch(Effect("-fstack-clash-protection")),
}
RECORDING = {
    "to": {
        "trace": env(REC_OUTPUT="trace.rtrace"),
        "record": Effect(),
        "backend": env(BACKEND="1"),
    },
    "ending": setting("ENDING", "return", "exit", "_exit", "abort", "kill"),
    "clock": setting("REC_CLOCK", "auto", "monotonic", "logical"),
    "filter": {
        "none": Effect(),
        **{k: env(REC_FILTER="{%s}" % k) for k in ["hide", "show", "hide_subtree", "show_subtree"]},
    },
    "mute": setting("REC_MUTE", "off", "auto", "1ms"),
    "sample": {
        "off": Effect(),
        "outermost": env(REC_SAMPLE="3"),
        "named": env(REC_SAMPLE="{one}:3"),
    },
    "flight": setting("REC_KEEP", "off", "64K", "16M"),
    "trigger": switch(env(REC_TRIGGER="{one}>1ms,open,max=2;{one}>0,max=1")),
    "rotate": setting("REC_ROTATE", "off", "64K,1000", "64K,1"),
    "children": setting("REC_CHILDREN", "on", "off"),
    "retain": setting("REC_RETAIN", "default", "0"),
    "locks": switch(Effect(launcher="--locks")),
    "ring": {
        "large": env(REC_FULL="wait"),
        "wait": env(REC_FULL="wait", REC_RING="64K"),
        "drop": env(REC_FULL="drop", REC_RING="64K", HURRY="1"),
    },
    "timing": setting("REC_TIMING", "all", "adaptive"),
    "changes": switch(env(CHANGES="1")),
    "sched": setting("REC_SCHED", "off", "on"),
    "patch": setting("REC_PATCH", "on", "off"),
    "libcalls": switch(Effect(launcher="--libcalls")),
    "args": switch(Effect(launcher="--args *")),
    "callers": setting("REC_CALLERS", "off", "on"),
    "rseq": {"on": Effect(), "off": env(GLIBC_TUNABLES="glibc.pthread.rseq=0")},
}
FACTORS = {**BUILDING, **RECORDING}

IMPOSSIBLE = [
    {"image": "static", "library": "on"},
    # lld cannot load GCC's plug-in.
    {"compiler": "gcc", "lto": "on", "linker": "lld"},
    # A back end has no rings, and no flusher to judge what is hot.
    *({"to": "backend", "ring": value} for value in ["wait", "drop"]),
    *({"to": "backend", "flight": value} for value in ["64K", "16M"]),
    *({"to": "backend", "mute": value} for value in ["auto", "1ms"]),
    *({"to": "backend", "rotate": value} for value in ["64K,1000", "64K,1"]),
    {"to": "backend", "children": "off"},
    {"to": "backend", "retain": "0"},
    {"to": "backend", "timing": "adaptive"},
    *(
        {timed: "on", **other}
        for timed in ["trigger", "changes"]
        for other in [{"to": "backend"}, {"clock": "logical"}]
    ),
    # Clang then keeps an import's address on the stack, and --libcalls does not see those calls.
    {"compiler": "clang", "level": "O0", "no-plt": "on", "libcalls": "on"},
    # Only `rectrace record` has plans, and they need a loader and patching.
    *(
        {**planned, **other}
        for planned in [
            {"hooks": "instrumented"},
            *({k: "on"} for k in ["libcalls", "locks", "args"]),
        ]
        for other in [{"to": "trace"}, {"to": "backend"}, {"image": "static"}, {"patch": "off"}]
    ),
]


def is_possible(choice):
    return not any(banned.items() <= choice.items() for banned in IMPOSSIBLE)


def pairs_of(choice):
    return set(itertools.combinations(sorted(choice.items()), 2))


def all_pairs():
    values = sorted((factor, value) for factor in FACTORS for value in FACTORS[factor])
    pairs = itertools.combinations(values, 2)
    return {(a, b) for a, b in pairs if a[0] != b[0] and is_possible(dict([a, b]))}


def extend(choice, factors, wanted, dice, attempts):
    """Of some random ways to add `factors` to `choice`, the one with the most wanted pairs."""

    def attempt():
        longer = dict(choice)
        for name in dice.sample(list(factors), len(factors)):
            values = dice.sample(list(factors[name]), len(factors[name]))
            longer[name] = next(v for v in values if is_possible({**longer, name: v}))
        return longer

    return max(
        (attempt() for _ in range(attempts)), key=lambda longer: len(pairs_of(longer) & wanted)
    )


@functools.cache
def round_of(number):
    dice, wanted, choices = random.Random(number), all_pairs(), []
    for _ in range(BUILDS_PER_ROUND):
        build = extend({}, BUILDING, wanted, dice, 150)
        for _ in range(RUNS_PER_BUILD):
            choices.append(extend(build, RECORDING, wanted, dice, 20))
            wanted -= pairs_of(choices[-1])
    return choices


def choice_of(seed):
    return round_of(seed // RUNS_PER_ROUND)[seed % RUNS_PER_ROUND]


def effects(choice):
    return [FACTORS[factor][value] for factor, value in choice.items()]
