#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installs or removes ktwheel's files. Both actions use the same lists, so they cannot disagree.
#
# Usage, from build.mk: install.sh install|uninstall PART...
set -eu
umask 022

action=$1
shift
here=userlib/install

# absolute PATH BASE: prints PATH, resolved against BASE. It expands a leading tilde, which not
# every shell does in `make PREFIX=~/dir`.
absolute() {
	case $1 in
	\~ | \~/*) realpath -ms "$HOME${1#?}" ;;
	/* | "") realpath -ms "/$1" ;;
	*) realpath -ms "$2/$1" ;;
	esac
}

prefix=$(absolute "${PREFIX?}" "$PWD")
prefix=${prefix%/}
bindir=$(absolute "${BINDIR?}" "$prefix")
libdir=$(absolute "${LIBDIR?}" "$prefix")
includedir=$(absolute "${INCLUDEDIR?}" "$prefix")
mandir=$(absolute "${MANDIR?}" "$prefix")
docdir=$(absolute "${DOCDIR?}" "$prefix")
destdir=${DESTDIR:+$(absolute "$DESTDIR" "$PWD")}

installing() {
	[ "$action" = install ]
}

# Whether the files go into the running system, and so need ldconfig, depmod and the like.
live() {
	[ -z "$destdir" ] && [ "$(id -u)" = 0 ]
}

# The module is installed outside the prefix. Uninstall removes it only if this prefix has the
# module's boot configuration: a prefix with only the libraries did not install it.
module_belongs_here() {
	installing || [ -e "$destdir$prefix/lib/modules-load.d/ktwheel.conf" ]
}

# place PATH COMMAND...: installs PATH by running COMMAND with PATH appended, or removes PATH.
place() {
	target=$destdir$1
	shift
	if installing; then
		printf '  INSTALL %s\n' "$target"
		[ -d "${target%/*}" ] || mkdir -p "${target%/*}"
		"$@" "$target"
	elif [ -e "$target" ] || [ -L "$target" ]; then
		printf '  REMOVE  %s\n' "$target"
		rm "$target"
	fi
}

# copy MODE DIRECTORY FILE...
copy() {
	mode=$1 directory=$2
	shift 2
	for file; do
		place "$directory/${file##*/}" install -m "$mode" "$file"
	done
}

# On uninstall, removes the empty directories of a tree, so that other people's files survive.
prune() {
	installing || [ ! -d "$destdir$1" ] || find "$destdir$1" -type d -empty -delete
}

# Prints a directory in terms of pkg-config's ${prefix}, so that it moves with the prefix.
relocatable() {
	case $1 in
	"$prefix"/*) printf '%s\n' "\${prefix}${1#"$prefix"}" ;;
	*) printf '%s\n' "$1" ;;
	esac
}

write_pkg_config() {
	printf 'prefix=%s\nlibdir=%s\nincludedir=%s\nversion=%s\n' "$prefix" \
		"$(relocatable "$libdir")" "$(relocatable "$includedir")" "$VERSION" >"$2"
	sed "/^#/d; s/@ATOMIC_LDLIBS@/$ATOMIC_LDLIBS/" "$1" >>"$2"
}

write_dkms_conf() {
	sed "s/#MODULE_VERSION#/$VERSION/" "$here/dkms.conf" >"$1"
}

library() {
	copy 644 "$libdir" "$BUILD/lib/$1.a"
	copy 755 "$libdir" "$BUILD/lib/$1.so.$VERSION"
	place "$libdir/$1.so.$SOVERSION" ln -sf "$1.so.$VERSION"
	place "$libdir/$1.so" ln -sf "$1.so.$SOVERSION"
	place "$libdir/pkgconfig/${1#lib}.pc" write_pkg_config "$here/${1#lib}.pc.in"
}

# Places a page, and a link for every other name in its NAME section.
man_page() {
	page=${1##*/} section=${1##*.}
	copy 644 "$mandir/man$section" "$1"
	for name in $(sed -n '/^\.SH NAME/,/^\.SH/{/^\./!p}' "$1" | tr ',\n' '  ' |
		      sed 's/ \\- .*//; s/\\-/-/g'); do
		[ "$name.$section" = "$page" ] ||
			place "$mandir/man$section/$name.$section" ln -sf "$page"
	done
}

part_userlib() {
	copy 644 "$includedir" userlib/include/*.h userlib/include/*.hpp
	copy 644 "$includedir/linux" uapi/linux/*.h
	library libktwheel
	library libktwheel-cron
	copy 755 "$bindir" "$BUILD/bin/ktwheel"
	for source in userlib/man/*.[1-8]; do
		man_page "$source"
	done
	for source in README.md CHANGELOG.md $(find docs -type f); do
		place "$docdir/$source" install -m 644 "$source"
	done
	for source in "$here"/*.service $(find userlib/examples -type f ! -name build.mk); do
		copy 644 "$docdir/examples" "$source"
	done
	prune "$docdir"
	if live; then
		ldconfig
	fi
}

# The module as built, for one kernel. Uninstall removes it for every kernel.
part_module() {
	module_belongs_here || return 0
	if installing; then
		vermagic=$(modinfo -F vermagic ./ktwheel.ko)
		set -- "${vermagic%% *}"
	else
		set --
		for file in "$destdir"/lib/modules/*/updates/ktwheel.ko; do
			[ ! -e "$file" ] || set -- "$@" "$(basename "${file%/updates/*}")"
		done
	fi
	for release; do
		copy 644 "/lib/modules/$release/updates" ktwheel.ko
		if live; then
			depmod "$release"
		fi
	done
}

# The module's source, which DKMS builds for each kernel. DKMS looks only in /usr/src.
part_dkms() {
	module_belongs_here || return 0
	tree=/usr/src/ktwheel-$VERSION
	if live && ! installing && [ -d "/var/lib/dkms/ktwheel/$VERSION" ]; then
		dkms remove "ktwheel/$VERSION" --all
	fi
	for source in Kbuild VERSION $(find module uapi -name '*.[ch]'); do
		place "$tree/$source" install -m 644 "$source"
	done
	copy 755 "$tree/module" module/probe.sh
	place "$tree/dkms.conf" write_dkms_conf
	prune "$tree"
	if live && installing; then
		dkms install "ktwheel/$VERSION"
	fi
}

# The group, its access to the device, and loading at boot.
part_system() {
	place "$prefix/lib/sysusers.d/ktwheel.conf" install -m 644 "$here/sysusers.conf"
	place "$prefix/lib/modules-load.d/ktwheel.conf" install -m 644 "$here/modules-load.conf"
	copy 644 "$prefix/lib/udev/rules.d" "$here/60-ktwheel.rules"
	if live && installing; then
		groupadd --force --system ktwheel
	fi
}

PATH=$PATH:/usr/sbin:/sbin
for part; do
	"part_$part"
done
