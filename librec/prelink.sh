#!/bin/sh
# usage: prelink.sh OUTPUT VERSION_SCRIPT ARCHIVE ARCHIVE OBJCOPY COMPILER...
# Joins the archives, and what they need of zstd, zlib and libiberty, into one object in which only
# the version script's names are global.
set -eu
output=$1 script=$2 first=$3 second=$4 objcopy=$5
shift 5
"$@" -r -nostdlib -o "$output" -Wl,--whole-archive "$first" "$second" \
	-Wl,--no-whole-archive -l:libzstd.a -l:libz.a -l:libiberty.a
sed -n 's/^\t\([a-z0-9_]*\);$/\1/p' "$script" >"$output.keep"
"$objcopy" --keep-global-symbols="$output.keep" "$output"
