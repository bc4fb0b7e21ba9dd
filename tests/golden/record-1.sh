#!/usr/bin/env bash
# Records the golden traces of format 1. Those of a released format are never recorded again, so
# it fails if their folders exist.
source "$(dirname "$0")/sandbox.sh"

cp "$root"/tests/programs/{notes.c,numbers.c,flight.c,script.c,scenes.c,api/*} "$root/examples/weekday.c" .
for program in notes numbers flight script scenes; do
	gcc -O2 -I. -o $program $program.c -L. -lrec
done
gcc -O2 -I. -o play play.c library.c -L. -lrec
echo 'void tiny(void) {} int main(void) { for (int i = 0; i < 100000000; i++) tiny(); }' >hot.c
rectrace cc --libdir . gcc -o hot hot.c
rectrace cc --lines --libdir . gcc -g -o weekday weekday.c

# record NAME FLAG... PROGRAM ARGUMENT...
record() {
	rectrace record -o "$1.rtrace" "${@:2}" >/dev/null
}

calls=(+main +parse +lex -lex +lex -lex -parse 'thread(' +work -work ')' +emit -emit -main)
record timed ./play "${calls[@]}"
record logical --clock logical ./play "${calls[@]}"
record functions --callers ./weekday 2024-02-29
record recursion --clock logical ./play +main +a +b +a -a -b -a -main
record muted --mute 1s --ring 64K ./hot
record marks ./notes
record numbers ./numbers 300
record frames ./scenes series
record tasks ./play +main begin:job +step suspend:job make:handed \
	'thread(' resume:job -step end:job resume:job link:handed +work -work unlink:handed ')' -main
record changes --clock logical --filter=-hidden ./play +hidden library -hidden level=warn +a -a \
	level=trace paused=1 +b -b paused=0 sample=2 '4(' +c -c ')'
record fork --clock logical ./play +main 'fork(' +child -child ')' -main

# On one processor, the flusher cannot keep up.
cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
crowded=(--ring 64K taskset -c "$cpu")
record gaps --clock logical --full drop "${crowded[@]}" ./play '40(' +a '300(' +b -b ')' -a ')'
{
	printf '+deep\0%.0s' {0..12000}
	printf 's300000\0'
	printf -- '-\0%.0s' {1..12000}
} >steps
record gaps-in-the-stack --clock logical --full drop "${crowded[@]}" ./script steps
record waits "${crowded[@]}" ./play '3000(' +a -a ')'

{
	for _ in 1 2 3 4 5 6; do
		echo work 2
		sleep 0.3
	done
	echo slow 250
	sleep 1
} | record flight --trigger 'request>200ms,before=1ms,after=1ms' ./flight
mv flight-snapshot-1.rtrace snapshot.rtrace

printf '%s\0' +main +outer +inner ^ +twice - ! +last k9 >steps
REC_OUTPUT=recovered.rtrace ./script steps || true
rectrace recover recovered.rtrace

mkdir "$root"/tests/golden/{valid,invalid}
cp ./*.rtrace "$root/tests/golden/valid"
PYTHONPATH=$root/tests/e2e "$PYTHON" "$root/tests/golden/derive.py"
