# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Turns the C blocks of docs/abi.md into a test program, around examples.h.
#
# A block that starts with a comment or with "static" is a function. The others run in order,
# each inside the scope of the one before. A comment such as "record.index is 7" is checked
# after its line.

function check_comment(line, number,    claim) {
	if (!sub(/^.*\/\*/, "", line))
		return
	while (match(line, /[a-z_][][a-z0-9_.>-]* is [0-9]+/)) {
		claim = substr(line, RSTART, RLENGTH)
		line = substr(line, RSTART + RLENGTH)
		sub(/ is /, " == ", claim)
		statements = statements sprintf(" check(%s, %d, \"%s\");", claim, number, claim)
	}
}

/^```c$/ { inside = 1; kind = ""; next }
/^```/ { inside = 0 }
!inside || /^#include/ || (kind == "" && /^$/) { next }

kind == "" {
	kind = /^(\/\*|static )/ ? "function" : "statements"
	place = sprintf("\n#line %d \"%s\"", FNR, FILENAME)
	if (kind == "function") {
		functions = functions place
	} else {
		statements = statements "\n{" place
		closing = closing "}"
	}
}
kind == "function" { functions = functions "\n" $0 }
kind == "statements" { statements = statements "\n" $0; check_comment($0, FNR) }

END {
	print "#include \"examples.h\"" functions
	print "static void run_examples(void)\n{" statements "\n" closing "\n}"
}
