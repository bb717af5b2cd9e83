#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: compare.py RECORDED.abi CURRENT.abi

Fails on any difference but an added function, or a field appended to a struct that begins with
its size. abidiff's own suppression for appended fields hides other changes to the same struct,
so those fields are cut from the current description before it compares.
"""

import subprocess
import sys
import tempfile
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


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


def main(recorded: str, current: str) -> int:
    tree = ElementTree.parse(current)
    cut_appended_fields(tree.getroot(), growable_sizes(ElementTree.parse(recorded).getroot()))
    with tempfile.NamedTemporaryFile() as cut:
        tree.write(cut.name)
        # Any status counts: abidiff does not call a reordered field "incompatible".
        command = ["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"]
        return 1 if subprocess.call([*command, recorded, cut.name]) else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2]))
