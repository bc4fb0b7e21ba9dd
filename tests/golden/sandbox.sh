# shellcheck shell=bash
# Sourcing this moves a script into namespaces of its own, so that no path, host name, boot id or
# pid of this machine gets into what it records. It ends up in an empty folder, beside the library
# and the headers of the build in LIBREC_BUILD.
script=$(realpath "$0")
source "$(dirname "$0")/../../scripts/common.sh"

if (($$ != 1)); then
	exec unshare --map-root-user --mount --uts --pid --fork --mount-proc "$script" "$@"
fi
root=$PWD
built=$(realpath "${LIBREC_BUILD:-build}")
mount -t tmpfs none /dev/shm
mkdir /dev/shm/golden
cd /dev/shm/golden || exit
hostname golden
echo 00000000-0000-0000-0000-000000000000 >boot_id
mount --bind boot_id /proc/sys/kernel/random/boot_id

cp -R "$root"/include/* "$built"/librec/librec{.so,.so.0,.so.0.*.?,-hooks.a} .
PATH=$built/decode:$PATH
export LD_LIBRARY_PATH=$PWD
