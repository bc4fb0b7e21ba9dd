#!/usr/bin/env bash
# Keeps what killed processes of this version leave behind: a trace and its ring file.
# `scripts/freeze --rings` runs it.
source "$(dirname "$0")/sandbox.sh"

version=$(rectrace --version)
kept=$root/tests/golden/rings/${version#rectrace }
mkdir -p "$kept"
cp "$root/tests/programs/abandon.c" .
rectrace cc --libdir . gcc -O2 -I. -o abandon abandon.c

# abandon NAME REQUESTS SETTING...
abandon() {
	mkdir "$1"
	env REC_OUTPUT="$1/trace.rtrace" REC_RING_DIR=. REC_FULL=wait "${@:3}" ./abandon "$2" || true
	tar --sparse --zstd --numeric-owner --mtime=@0 -cf "$kept/$1-$2.tar.zst" -C "$1" .
}

abandon plain 300
abandon logical 300 REC_CLOCK=logical
abandon flight 3000 REC_KEEP=64K
abandon adaptive 300 REC_TIMING=adaptive REC_SCHED=on
abandon rotated 5000 REC_ROTATE=64K,2 REC_KEEP=64K
