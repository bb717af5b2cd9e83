#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds the packages in a copy of the source, since dpkg-buildpackage puts them beside the source.
#
# Usage, from the top of the checkout: build.sh OUTPUT_DIRECTORY
set -eu

output=$1
tree=$output/source

# What Build-Depends asks for, by the names of the real packages.
tests/vm/need build-essential debhelper dh-dkms dh-python python3-dev python3-setuptools

rm -rf "$tree" "$output"/*ktwheel*_*
mkdir -p "$tree"
cp -R CHANGELOG.md Kbuild LICENSES Makefile README.md VERSION debian docs module uapi userlib "$tree"
cd "$tree"

# The calling make's variables are not for this build.
unset MAKEFLAGS BINDIR INCLUDEDIR MANDIR DOCDIR
DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS:-}" dpkg-buildpackage --build=binary --no-sign
