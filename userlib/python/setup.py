# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds the extension with a private copy of libktwheel, which the checkout's Makefile compiles.

KTWHEEL_BUILD names a build directory of that Makefile, to use in place of a new one.
"""

import os
import subprocess
from glob import glob
from pathlib import Path

from setuptools import Extension, setup  # type: ignore
from setuptools.command.build_ext import build_ext  # type: ignore

TOP = Path(__file__).resolve().parents[2]


def make(*arguments: str) -> str:
    command = ["make", "-s", "--no-print-directory", f"-j{os.cpu_count() or 1}", *arguments]
    return subprocess.check_output(command, cwd=TOP, text=True)


class BuildWithLibrary(build_ext):  # type: ignore
    def build_extension(self, extension: Extension) -> None:
        # Relative, since make cannot take a path with a blank.
        build = os.environ.get("KTWHEEL_BUILD") or os.path.relpath(self.build_temp, TOP)
        library = f"{build}/lib/libktwheel.a"
        make(f"BUILD={build}", library)
        extension.extra_objects = [str(TOP / library)]
        extension.depends += extension.extra_objects
        extension.extra_link_args += make(f"BUILD={build}", "print-static-ldlibs").split()
        super().build_extension(extension)


setup(
    version=(TOP / "VERSION").read_text(encoding="ascii").strip(),
    cmdclass={"build_ext": BuildWithLibrary},
    ext_modules=[Extension(
        "ktwheel._native",
        sources=sorted(glob("native/*.c")),
        depends=glob("native/*.h"),
        include_dirs=[str(TOP / "userlib/include")],
        libraries=["m"],
        # Export nothing but the entry point, in case the process loads libktwheel.so too.
        extra_compile_args=["-fvisibility=hidden"],
        extra_link_args=["-Wl,--exclude-libs,ALL"],
    )],
)
