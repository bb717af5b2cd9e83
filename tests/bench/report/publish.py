# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Refreshing a page of the manual from a run."""

import re
from pathlib import Path

from .plots import all_plots
from .results import CSV, Results
from .tables import all_tables

BLOCK = re.compile(r"<!-- bench: (\S+) -->\n.*?<!-- end -->", re.DOTALL)


def write_files(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results.save(folder / CSV)
    for name, plot in all_plots(results).items():
        (folder / name).write_text(plot, encoding="utf-8")


def publish(run: Path, page: Path) -> None:
    """The page's figures and plots live in a folder of its name. A partial run updates its part."""
    folder = page.with_suffix("")
    results = Results.load(folder / CSV) if (folder / CSV).exists() else Results()
    results.update(Results.load(run / CSV))
    tables = all_tables(results)
    text = page.read_text(encoding="utf-8")
    if missing := [name for name in BLOCK.findall(text) if name not in tables]:
        raise ValueError(f"{page} needs figures that the run lacks: {', '.join(missing)}")
    page.write_text(BLOCK.sub(lambda block: f"<!-- bench: {block[1]} -->\n{tables[block[1]]}\n"
                                            "<!-- end -->", text), encoding="utf-8")
    write_files(results, folder)
