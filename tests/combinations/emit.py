"""Writes a program as C or C++. Its helpers are in tests/programs/combinations."""

from .program import CALLS, HOT_CALLS

PARAMETERS = {
    "plain": "long n, double x",
    "compare": "const void *a, const void *b",
    "handler": "int number",
    "entry": "void",
}
EXPRESSIONS = {
    ("call", ""): "{f}({depth}, x + 1)",
    ("call", "pointer"): "POINTER({f})({depth}, x + 1)",
    ("sort", ""): "qsort(pair, 2, sizeof(int), {f})",
    # The element is never read, and its address must be the same in every build.
    ("search", ""): "(long)bsearch(pair, (void *)8, 1, 1, {f})",
    ("signal", ""): "raise(handled_by({f}, {number}, {how}))",
}
SPAN = "{{ rec_span_t span = %s;\n{body}%s(span); }}"
STATEMENTS = {
    ("span", "scope"): '{{ SPAN_SCOPE("s{number}");\n{body}}}',
    ("span", "macro"): SPAN % ('span_enter("s{number}")', "span_exit"),
    ("span", "named"): SPAN % ('span_enter_named("s{number}")', "span_exit"),
    ("span", "function"): SPAN % ('AS_FUNCTION(span_enter)("s{number}")', "AS_FUNCTION(span_exit)"),
    ("guard", ""): "{{ sigjmp_buf guard; me->guards[{number}] = &guard;\n"
    "if (!sigsetjmp(guard, {number} % 2)) {{\n{body}}} }}",
    ("jump", ""): "{how}(*me->guards[{number}], 1);",
    ("try", ""): "try {{\n{body}}} catch (int) {{ {f}(); }}",
    ("try", "rethrow"): "try {{\n{body}}} catch (int) {{ {f}(); throw; }}",
    ("throw", ""): "throw 1;",
    ("destructor", ""): "{{ at_scope_exit<{f}> object;\n{body}}}",
    ("fibers", ""): "{{ struct flow *one = fiber_create({f}), *two = fiber_create({last});\n"
    "for (bool more; more = fiber_run(one), fiber_run(two) || more;) {{\n{body}}} }}",
    ("yield", ""): "fiber_yield();",
    ("threads", ""): "{{ struct flow *threads[{count}];\n"
    "for (int i = 0; i < {count}; i++) threads[i] = thread_start({f});\n"
    "{body}for (int i = 0; i < {count}; i++) thread_join(threads[i]); }}",
    ("quit", ""): "pthread_exit(NULL);",
    ("fork", ""): 'if (forked()) {{\n{body}if (*"{how}") end_by("{how}"); }}',
    ("hot", ""): "for (int i = 0; i < %d; i++) {{ {f}({depth}, i); if (i == %d) rec_flush(); }}"
    % (sum(HOT_CALLS), HOT_CALLS[0]),
    ("churn", ""): "churn();",
    ("end", ""): "end_as_told();",
}


def tail_of(function):
    last = function.steps[-1] if function.steps else None
    return last if function.ends_in_tail_call and last and last.kind in CALLS else None


def type_of(function):
    """A plain function returns what its tail call does, or that could not be one."""
    if function.role != "plain":
        return "int" if function.role == "compare" else "void"
    return result_of(tail_of(function)) if tail_of(function) else "long"


def result_of(step):
    if step.kind == "call":
        return type_of(step.targets[0])
    return {"sort": "void", "search": "long", "signal": "int"}[step.kind]


def fill(table, step):
    fields = {"number": step.number, "how": step.how, "body": block(step.body)}
    if step.targets:
        first, last = step.targets[0], step.targets[-1]
        fields.update(f=first.name, depth=first.depth, last=last.name, count=len(step.targets))
    return (table.get((step.kind, step.how)) or table[step.kind, ""]).format(**fields)


def using(expression, result):
    return f"{expression};" if result == "void" else f"SEE({expression});"


def block(steps):
    return "".join(
        using(fill(EXPRESSIONS, step), result_of(step)) + "\n"
        if step.kind in CALLS
        else fill(STATEMENTS, step) + "\n"
        for step in steps
    )


def returning(expression, result, own):
    if own == "void":
        return f"{expression}; return;"
    return f"{expression}; return 0;" if result == "void" else f"return {expression};"


def head(function):
    attributes = "KEPT" if function.traced else "KEPT UNTRACED"
    return f"{attributes} {type_of(function)} {function.name}({PARAMETERS[function.role]})"


def definition(function):
    own, tail, name = type_of(function), tail_of(function), function.name
    text = f"{head(function)}\n{{\n" + ("" if function.role == "plain" else "double x = 0.5;\n")
    text += f"RAN({function.number}); SEE(2 * x);\n"
    if function.depth and function.ends_in_tail_call:
        # By pointer, or the compiler would make it a loop.
        text += f"if (n) {{ {returning(f'POINTER({name})(n - 1, x + 1)', own, own)} }}\n"
    elif function.depth:
        text += f"if (n) {{ {using(f'{name}(n - 1, x + 1)', own)} WORK(); }}\n"
    if tail:
        text += block(function.steps[:-1])
        return text + returning(fill(EXPRESSIONS, tail), result_of(tail), own) + "\n}\n"
    text += block(function.steps)
    return text + ("}\n" if own == "void" else f"return {function.number};\n}}\n")


def sources(program, with_library):
    """The text of the program and, if asked for, of its shared object, by name."""
    parts = {
        "program": f"UNTRACED void scenes(void)\n{{\ndouble x = 0;\n{block(program.scenes)}}}\n"
    }
    for function in program.functions:
        part = "library" if with_library and function.in_library else "program"
        parts[part] = parts.get(part, "") + definition(function)
    heads = "".join(f"{head(function)};\n" for function in program.functions)
    form = '#include "runtime.h"\n' + ('extern "C" {\n%s}\n' if program.cxx else "%s")
    return {part: form % (heads + text) for part, text in parts.items()}
