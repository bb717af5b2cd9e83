# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034 # the tests read these variables
# Running a process that holds wheels, for the tool to find. Sourced after tap.sh.

ktwheel=$BUILD/bin/ktwheel
as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# start_holder COMMAND...: sets pid, and the descriptors busy and idle. It ends with the case.
start_holder() {
	coproc HOLDER { exec "$@"; }
	pid=$HOLDER_PID
	read -r busy idle <&"${HOLDER[0]}"
	trap stop_holder EXIT
}

stop_holder() {
	echo >&"${HOLDER[1]}"
	wait
}

hold() {
	start_holder "$BUILD/tests/tool/hold" "$@"
}

fdinfo() {
	sed -n "s/^ktwheel-$1:\t//p" "/proc/$pid/fdinfo/$busy"
}
