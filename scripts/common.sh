# shellcheck shell=bash
# What the scripts share. Sourcing it goes to the root of the project.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian's own Python, which is the one that sees Debian's python3-* packages.
PYTHON=/usr/bin/python3
export PYTHONDONTWRITEBYTECODE=1
# No test or fuzzer may ask a server for a debug file.
unset DEBUGINFOD_URLS

# packages GROUP...: prints those groups of scripts/packages.
packages() {
	awk -v groups=" $* " '$1 && index(groups, " " $1 " ") { $1 = ""; print }' scripts/packages
}

# need GROUP...: installs whatever is missing from those groups.
need() {
	local wanted present package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get)

	wanted=$(packages "$@")
	if ! command -v apt-get >/dev/null; then
		echo "There is no apt here. Install the equivalents of:${wanted//$'\n'/}" >&2
		return
	fi
	# A package of one release of Debian may be a part of another in an earlier one.
	present=" $(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' |
		sed -n 's/^installed//p' | tr -d ',\n')"
	for package in $wanted; do
		[[ $present == *" $package "* ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing ${missing[*]}" >&2
	if ((EUID != 0)); then
		if ! command -v sudo >/dev/null; then
			echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
			return 1
		fi
		apt=(sudo "${apt[@]}")
	fi
	# One unreachable source fails the update, though the others may have all that is needed.
	"${apt[@]}" -qq update >&2 || true
	"${apt[@]}" -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends install \
		"${missing[@]}" >/dev/null
}

# build FOLDER [-DOPTION=VALUE...]: configures if need be, and compiles. Says little unless it fails.
build() {
	# Without dpkg-dev, Meson would install into lib64, where Debian looks for nothing.
	local folder=$1 log command=(setup --libdir=lib)

	shift
	[[ ! -f $folder/build.ninja ]] || command=(configure)
	echo "Building in $folder" >&2
	if ! log=$(meson "${command[@]}" "$@" "$folder" 2>&1 && ninja -C "$folder" 2>&1); then
		echo "$log" >&2
		return 1
	fi
}

# unit_tests FOLDER
unit_tests() {
	"$1/tests/unit-tests" --timeout 240
	"$1/tests/unit/decode/queries-at-once"
}

# end_to_end_tests FOLDER MARKERS [PYTEST_ARGUMENT...]
end_to_end_tests() {
	# pytest cuts the reason for each failure to the width of the terminal.
	COLUMNS=${COLUMNS:-240} LIBREC_BUILD=$1 \
		"$PYTHON" -m pytest -q -n 3 --dist loadfile -m "$2" -rfEs "${@:3}"
}
