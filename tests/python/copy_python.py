# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: copy_python.py DIRECTORY

Makes a small PYTHONHOME for a guest from this Python, with uvloop. The standard library is
compiled already, since compiling is slow under emulation.
"""

import shutil
import sys
import sysconfig
from pathlib import Path
from zipfile import PyZipFile

import uvloop

PACKAGES = """asyncio collections concurrent encodings importlib logging multiprocessing re
              unittest urllib"""

home = Path(sys.argv[1])
stdlib = Path(sysconfig.get_path("stdlib"))
library = home / "lib" / stdlib.name

shutil.copytree(stdlib / "lib-dynload", library / "lib-dynload")
shutil.copytree(uvloop.__path__[0], library / "uvloop")
shutil.copy(sys.executable, home / "python")
with PyZipFile(home / "lib" / f"{stdlib.name.replace('.', '')}.zip", "w") as archive:
    for source in [*stdlib.glob("*.py"), *(stdlib / name for name in PACKAGES.split())]:
        archive.writepy(str(source))

# A guest gets the shared libraries that its executable files need.
for extension in [*library.glob("uvloop/*.so"), *library.glob("lib-dynload/_ssl.*")]:
    extension.chmod(0o755)
