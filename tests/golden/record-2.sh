#!/usr/bin/env bash
# Records the golden traces of format 2, which has sparse chunks. It fails if they exist.
source "$(dirname "$0")/sandbox.sh"

cp "$root"/tests/programs/functions/{adaptive.c,traced.h} .
rectrace cc --libdir . gcc -O2 -I. -o adaptive adaptive.c

rectrace record -o adaptive.rtrace --timing adaptive ./adaptive then_stall
REC_OUTPUT=adaptive-recovered.rtrace REC_TIMING=adaptive REC_FULL=wait ./adaptive then_die || true
rectrace recover adaptive-recovered.rtrace

for trace in ./*.rtrace; do
	[[ ! -e $root/tests/golden/valid/$trace ]]
	cp "$trace" "$root/tests/golden/valid"
done
