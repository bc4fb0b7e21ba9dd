#!/bin/sh
# usage: unshare --map-root-user --mount --net --pid --fork lttng.sh FOLDER COMMAND...
# Runs a command while an LTTng session records into FOLDER. The namespaces keep it apart from any
# LTTng that the machine runs, and end its daemons with it.
set -eu
[ $$ -eq 1 ] || {
	echo "$0 must run in namespaces of its own" >&2
	exit 2
}
folder=$1
shift
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
export LTTNG_HOME=/run LTTNG_UST_ALLOW_BLOCKING=1
{
	lttng-sessiond --daemonize --no-kernel --group root
	lttng create bench --output "$folder"
	# Few large sub-buffers cost least, and blocking loses nothing.
	lttng enable-channel --userspace --subbuf-size 8M --num-subbuf 4 --blocking-timeout inf calls
	lttng enable-event --userspace --channel calls 'lttng_ust_cyg_profile_fast:*'
	lttng start
} >&2
"$@"
lttng destroy >&2
