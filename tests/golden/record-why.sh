#!/usr/bin/env bash
# Records the golden traces with the split of time, locks, arguments, a hang and rotated files.
# It fails if they exist.
source "$(dirname "$0")/sandbox.sh"

cp "$root"/tests/programs/{abandon,why_slow,locks/scenes}.c "$root/examples/deadlock.c" .
for program in abandon why_slow scenes deadlock; do
	rectrace cc --libdir . gcc -O1 -g -fno-inline -D_GNU_SOURCE -I. -o $program $program.c
done
export XDG_CACHE_HOME=$PWD

rectrace record -o why.rtrace --sched --locks --args request ./why_slow
rectrace record -o locks.rtrace --locks ./scenes variants >/dev/null

mkdir hang
rectrace record -o hang/trace.rtrace --sched --locks --keep 64K --mute auto \
	--trigger 'evict>200ms,open' --trigger 'main>1h' ./deadlock &
until [[ -e hang/trace-snapshot-1.rtrace ]]; do sleep 0.1; done
kill $!
wait $! || true
mv hang/trace-snapshot-1.rtrace hang.rtrace

rectrace record -o rotation.rtrace --rotate 64K,2 ./abandon 5000 || true

for trace in ./*.rtrace; do
	[[ ! -e $root/tests/golden/valid/$trace ]]
	cp "$trace" "$root/tests/golden/valid"
done
