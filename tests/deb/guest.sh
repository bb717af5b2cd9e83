# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# What the stages share. They run as root in the guest, from /srv/test.

# shellcheck source=tests/tap.sh
. ./tap.sh

export DEBIAN_FRONTEND=noninteractive
# DKMS finds the module's objects there: see fill_ccache in the script "run".
export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=/ccache
EXAMPLES=/usr/share/doc/libktwheel-dev/examples
FIRED='ok: a 10 ms timer fired on the kernel engine'
IDLE_MS=100
export EXAMPLES FIRED

as() {
	setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

# await_line PATTERN FILE
await_line() {
	for _ in {1..600}; do
		! grep -q "$1" "$2" || return 0
		sleep 1
	done
	fail "no line matches $1 in: $(<"$2")"
}

# Sets port. The server ends with the case.
start_echo_server() {
	coproc SERVER { exec setpriv --reuid member --regid member --init-groups ./echo 0 $IDLE_MS; }
	trap 'kill "$SERVER_PID"; wait' EXIT
	IFS=: read -r _ port <&"${SERVER[0]}"
}

# The echo server's timer fires: it hangs up on a silent client.
expect_hang_up() {
	timeout 600 cat <"/dev/tcp/127.0.0.1/$port"
}

# expect_loaded VERSION: and usable by a member of the group.
expect_loaded() {
	udevadm settle
	expect_equal "$(</sys/module/ktwheel/version)" "$1"
	expect_equal "$(stat -c '%a %U %G' /dev/ktwheel)" "660 root ktwheel"
	expect_status 0 as member ktwheel doctor
	expect_output "^$FIRED"
}

# expect_unit_fired TIMES: since this boot.
expect_unit_fired() {
	journalctl --sync
	output=$(journalctl -b -o cat -t ktwheel)
	echo "$output"
	expect_equal "$(grep -c "^$FIRED" <<<"$output")" "$1"
}

# The module is installed, and the kernel has just begun to demand signatures.
expect_refused_for_its_signature() {
	modprobe -r ktwheel
	expect_status 1 modprobe ktwheel
	expect_status 1 as member ktwheel doctor
	expect_output '^problem: .*Secure Boot' '^fix: sudo mokutil --import /var/lib/dkms/mok.pub'
}
