# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Refreshing the marked blocks of the manual's pages from a run."""

import re
from collections.abc import Sequence
from pathlib import Path

from .chart import CHART, draw
from .machine import MACHINE
from .results import CSV, Results
from .tables import all_tables, summary_table

BLOCK = re.compile(r"<!-- bench: (\S+) -->\n.*?<!-- end -->", re.DOTALL)


def refreshed(page: Path, blocks: dict[str, str]) -> str:
    text = page.read_text(encoding="utf-8")
    if missing := [name for name in BLOCK.findall(text) if not blocks.get(name)]:
        raise ValueError(f"{page} needs figures that the run lacks: {', '.join(missing)}")
    return BLOCK.sub(lambda block: f"<!-- bench: {block[1]} -->\n{blocks[block[1]]}\n<!-- end -->",
                     text)


def publish(run: Path, pages: Sequence[Path]) -> None:
    """Figures and chart go in a folder named for the first page. A partial run updates its part."""
    kept = pages[0].with_suffix("") / CSV
    results = Results.load(kept) if kept.exists() else Results()
    results.update(Results.load(run / CSV))
    blocks = {**all_tables(results), "summary": summary_table(results),
              "machine": (run / MACHINE).read_text(encoding="utf-8")}
    # Every page first, so that an error changes none.
    texts = [refreshed(page, blocks) for page in pages]
    for page, text in zip(pages, texts):
        page.write_text(text, encoding="utf-8")
    kept.parent.mkdir(exist_ok=True)
    results.save(kept)
    if chart := draw(results):
        kept.with_name(CHART).write_text(chart, encoding="utf-8")
