#!/usr/bin/env bash
# Records the golden trace of a program that was not rebuilt. It fails if that exists.
source "$(dirname "$0")/sandbox.sh"

cp "$root"/tests/programs/functions/unpatchable.c .
gcc -O2 -g -o unpatchable unpatchable.c

XDG_CACHE_HOME=$PWD rectrace record -o instrumented.rtrace --instrument unpatchable --libcalls \
	./unpatchable >/dev/null

[[ ! -e $root/tests/golden/valid/instrumented.rtrace ]]
cp instrumented.rtrace "$root/tests/golden/valid"
