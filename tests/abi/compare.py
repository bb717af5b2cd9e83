#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: compare.py RECORDED_DIRECTORY CURRENT_DIRECTORY

Fails on any difference but an added function, the version's number, or a field appended to a
struct that begins with its size. abidiff's own suppression for appended fields hides other
changes to the same struct, so those fields are cut from the current description first.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

SUPPRESSIONS = Path(__file__).with_name("version.suppr")


def field_name(member: Element) -> str:
    return member[0].get("name", "")


def growable_sizes(corpus: Element) -> dict[str, int]:
    return {
        struct.attrib["name"]: int(struct.attrib["size-in-bits"])
        for struct in corpus.iter("class-decl")
        if len(struct) and field_name(struct[0]) == "size"
    }


def cut_appended_fields(corpus: Element, sizes: dict[str, int]) -> None:
    for struct in corpus.iter("class-decl"):
        size = sizes.get(struct.attrib["name"])
        if size is None:
            continue
        for member in list(struct):
            if int(member.attrib["layout-offset-in-bits"]) >= size:
                struct.remove(member)
                struct.set("size-in-bits", str(size))


def differs(recorded: Path, current: Path) -> bool:
    tree = ElementTree.parse(current)
    cut_appended_fields(tree.getroot(), growable_sizes(ElementTree.parse(recorded).getroot()))
    with tempfile.NamedTemporaryFile() as cut:
        tree.write(cut.name)
        # Any status counts: abidiff does not call a reordered field "incompatible".
        command = ["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"]
        command += ["--suppressions", str(SUPPRESSIONS), str(recorded), cut.name]
        return subprocess.call(command) != 0


def main(recorded: Path, current: Path) -> int:
    verdicts = [differs(record, current / record.name) for record in recorded.glob("*.abi")]
    return 1 if not verdicts or any(verdicts) else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
