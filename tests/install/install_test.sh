#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installs what was built in several ways, and uses the result. The cases run in order, on what the
# first one installed.

. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/prefix
version=$(<VERSION)
fired="ktwheel $version fired 7 x1"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig KTWHEEL_ENGINE=user
unset MAKEFLAGS MAKELEVEL PREFIX LIBDIR DESTDIR LD_LIBRARY_PATH

# Builds nothing, since other tests may be using the build.
run_make() {
	make -s --old-file=userlib "$@" >/dev/null
}

files_under() {
	(cd "$1" && find . ! -type d | sort)
}

exported() {
	nm -D --defined-only "$@" | awk '$2 != "A" && NF == 3 { sub(/@.*/, "", $3); print $3 }' |
		sort -u
}

# flags DIRECTORY OPTION...: what pkg-config says from that directory, each flag in brackets.
flags() {
	PKG_CONFIG_PATH=$1 pkg-config "${@:2}" | xargs printf '[%s]'
}

test_userlib_installs_for_every_user() {
	umask 077
	run_make install-userlib PREFIX="$prefix"
	expect_equal "$(find "$prefix" ! -perm -o+r)" ""
	expect_equal "$(find "$prefix" -xtype l)" ""
	expect_equal "$("$prefix/bin/ktwheel" --version)" "ktwheel $version"
	expect_equal "$(pkg-config --modversion ktwheel ktwheel-cron | xargs)" "$version $version"
}

test_docs_and_changelog_are_installed() {
	local page

	for page in README.md CHANGELOG.md docs/*.md; do
		cmp "$page" "$prefix/share/doc/ktwheel/$page"
	done
}

test_every_directory_can_be_chosen_and_uninstall_undoes() {
	local stage="$work/a stage" where

	where=(DESTDIR="$stage" PREFIX=/opt/k LIBDIR=/opt/k/lib64 INCLUDEDIR=/opt/include MANDIR=man
		BINDIR=sbin DOCDIR=doc)
	run_make install-userlib install-dkms "${where[@]}"
	output=$(files_under "$stage")
	expect_output '^./opt/k/lib64/libktwheel.so.1$' '^./opt/include/ktwheel.h$' \
		'^./opt/k/man/man1/ktwheel.1$' '^./opt/k/sbin/ktwheel$' '^./opt/k/doc/README.md$' \
		'^./opt/k/lib/udev/rules.d/60-ktwheel.rules$' "^./usr/src/ktwheel-$version/Kbuild$"
	grep -qx "PACKAGE_VERSION=\"$version\"" "$stage/usr/src/ktwheel-$version/dkms.conf"
	expect_equal "$(flags "$stage/opt/k/lib64/pkgconfig" --cflags --libs ktwheel)" \
		"[-I/opt/include][-L/opt/k/lib64][-lktwheel]"

	# Another prefix of the same machine does not own the module.
	run_make uninstall DESTDIR="$stage" PREFIX=/opt/other
	expect_equal "$(files_under "$stage")" "$output"

	touch "$stage/opt/k/lib64/libother.so"
	run_make uninstall "${where[@]}"
	expect_equal "$(files_under "$stage")" ./opt/k/lib64/libother.so
	expect_equal "$(find "$stage" -name '*ktwheel*')" ""
}

# shellcheck disable=SC2016 # make expands it
test_gnu_names_work_and_beat_the_environment() {
	PREFIX=/elsewhere run_make install-userlib DESTDIR="$work/gnu" prefix=/p libdir='$(prefix)/l' \
		includedir=/i mandir=/m bindir=/b docdir=/d
	expect_equal "$(cd "$work/gnu" && echo * p/*)" "b d i m p p/l"
}

test_prefix_may_be_relative_or_hold_blanks() {
	run_make install-userlib PREFIX="$(realpath --relative-to=. "$work")/my prefix/"
	expect_equal "$(files_under "$work/my prefix")" "$(files_under "$prefix")"
	expect_equal "$(flags "$work/my prefix/lib/pkgconfig" --cflags ktwheel)" \
		"[-I$work/my prefix/include]"
}

test_pkg_config_follows_a_moved_prefix() {
	cp -a "$prefix" "$work/moved"
	expect_equal "$(flags "$work/moved/lib/pkgconfig" --define-prefix --cflags --libs ktwheel-cron)" \
		"[-I$work/moved/include][-L$work/moved/lib][-lktwheel-cron][-lktwheel]"
}

test_program_that_calls_only_cron_starts_from_a_private_prefix() {
	# shellcheck disable=SC2046 # split on purpose
	cc tests/install/cron_only.c -o "$work/cron_only" -Wl,--as-needed,-rpath,"$prefix/lib" \
		$(pkg-config --cflags --libs ktwheel-cron)
	"$work/cron_only"
}

# project_from_manual LANGUAGE FILE: the manual's lines for a build system, and a program.
project_from_manual() {
	mkdir "$work/$1"
	sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`/!p}" docs/install.md >"$work/$1/$2"
	cp tests/install/consumer.c "$work/$1/app.c"
	cd "$work/$1"
}

test_manuals_lines_for_cmake_build_a_program() {
	project_from_manual cmake CMakeLists.txt
	PKG_CONFIG_PATH='' cmake -B build -DCMAKE_PREFIX_PATH="$prefix"
	cmake --build build
	expect_equal "$(build/app)" "$fired"
}

test_manuals_lines_for_meson_build_a_program() {
	project_from_manual meson meson.build
	meson setup build
	ninja -C build
	expect_equal "$(build/app)" "$fired"
}

test_debian_knows_this_version_and_each_of_its_nodes() {
	expect_equal "$(sed -n '1s/^ktwheel (\([0-9.]*\)).*/\1/p' debian/changelog)" "$version"
	expect_equal "$(nm -D "$prefix"/lib/*.so | awk '$2 == "A" { print $3 }' |
		grep -vxFf <(sed -n 's/^ (symver[^)]*)\([^ ]*\) .*/\1/p' debian/*.symbols) || true)" ""
}

# build_and_run PKG_CONFIG_OPTION COMPILER...
build_and_run() {
	# shellcheck disable=SC2046,SC2086 # split on purpose
	"${@:2}" -Wall -Wextra -Werror -pedantic-errors tests/install/consumer.c -o "$work/consumer" \
		$(pkg-config $1 --cflags --libs ktwheel-cron)
	expect_equal "$(LD_LIBRARY_PATH=$prefix/lib "$work/consumer")" "$fired"
}

test_strict_c_program_links_by_soname() {
	build_and_run '' cc -std=c11
	output=$(readelf -d "$work/consumer")
	expect_output 'NEEDED.*\[libktwheel\.so\.1\]' 'NEEDED.*\[libktwheel-cron\.so\.1\]'
}

test_cxx_program() {
	build_and_run '' c++ -std=c++11 -x c++
}

test_static_program() {
	build_and_run --static cc -std=c11 -static
}

test_installed_example_builds() {
	# shellcheck disable=SC2046
	cc -Wall -Werror -o "$work/echo" "$prefix/share/doc/ktwheel/examples/echo.c" \
		$(pkg-config --cflags --libs ktwheel)
}

# With the warnings that a strict project would turn on, in the oldest standard and a newer one.
test_installed_cxx_example_builds() {
	local standard

	for standard in c++17 c++20; do
		# shellcheck disable=SC2046
		c++ -std=$standard -Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast \
			-Werror -pedantic-errors -o "$work/sessions" \
			"$prefix/share/doc/ktwheel/examples/sessions.cpp" \
			$(pkg-config --cflags --libs ktwheel)
	done
	man -M "$prefix/share/man" -w 3 ktwheel-cxx
}

test_libraries_export_exactly_the_headers_functions() {
	local name

	for name in ktwheel ktwheel-cron; do
		expect_equal "$(exported "$prefix/lib/lib$name.so")" \
			"$(sed -n '/^typedef\|^static/!s/^[a-zK].*\b\(ktwheel_[a-z_]*\)(.*/\1/p' \
				"$prefix/include/$name.h" | sort -u)"
	done
}

test_static_libraries_keep_to_their_prefixes() {
	expect_equal "$(nm -g --defined-only "$prefix"/lib/*.a |
		awk 'NF == 3 && $3 !~ /^(ktw(heel)?_|DW\.ref\.)/')" ""
}

test_every_function_has_a_page_with_errors_and_thread_rules() {
	local name

	# Programs do not call the slow paths of the inline functions.
	for name in $(exported "$prefix"/lib/*.so | grep -vxE 'ktwheel_limit_(post|confirm)'); do
		echo "$name"
		output=$(<"$prefix/share/man/man3/$name.3")
		expect_output "^\.BI? .*\b$name\(" '^\.SH ERRORS' '^\.SH "?THREAD'
	done
	man -M "$prefix/share/man" -w 1 ktwheel
	man -M "$prefix/share/man" -w 4 ktwheel
}

test_pages_format_without_a_warning_and_refer_to_real_pages() {
	local page

	for page in userlib/man/*.[1-8]; do
		expect_equal "$(groff -k -t -man -Tutf8 -ww -z "$page" 2>&1)" ""
	done
	sed -n 's/^\.BR \(ktwheel[^ ]*\) "\?(\([1-8]\)).*/man\2\/\1.\2/p' userlib/man/* | tr -d '\134' |
		(cd "$prefix/share/man" && xargs ls)
}

test_example_of_the_overview_page_runs() {
	sed -n '/^\.SH EXAMPLES/,/^\.EE/{/^\./d; s/\\&//; s/\\-/-/; s/\\e/\\/; p}' userlib/man/ktwheel.3 \
		>"$work/page.c"
	# shellcheck disable=SC2046
	cc -Wall -Werror -o "$work/page" "$work/page.c" $(pkg-config --cflags --libs ktwheel)
	expect_equal "$(LD_LIBRARY_PATH=$prefix/lib "$work/page")" "idle for 50 ms"
}

run_cases
