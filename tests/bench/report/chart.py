# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The manual's chart: ktwheel's native times as a share of libev's, in SVG."""

from .catalog import NATIVE, PEERS, SERVER_METRICS, USUAL_TIMERS
from .results import Key, Results

CHART = "native.svg"
RIVAL = "libev"
COLOURS = {"user-array": "#1f6fb2", "user-object": "#e08a1e"}
# In pixels. RIVAL_WIDTH is the length of a bar that equals the rival.
LEFT, TOP, BAR, GAP, RIVAL_WIDTH, MARGIN = 150, 66, 12, 10, 300, 60


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR}" fill="{colour}"/>'


def shares(results: Results) -> dict[str, dict[str, float]]:
    """By workload and then by peer, for the workloads that were timed on every peer."""
    found = {}
    for name, metric in SERVER_METRICS.items():
        times = {peer: results.get(Key(NATIVE, peer, name, USUAL_TIMERS[NATIVE]), 0)
                 for peer in (RIVAL, *COLOURS)}
        if all(time > 0 for time in times.values()):
            found[metric.title] = {peer: times[peer] / times[RIVAL] for peer in COLOURS}
    return found


def draw(results: Results) -> str:
    """Empty if the run has no native times."""
    workloads = shares(results)
    if not workloads:
        return ""
    parts = [text(10, 18, f"Time per change as a share of {RIVAL}'s, among "
                          f"{USUAL_TIMERS[NATIVE]:,} timers. Shorter is better.")]
    for place, (peer, colour) in enumerate(COLOURS.items()):
        parts += [bar(10 + 230 * place, 28, BAR, colour),
                  text(28 + 230 * place, 38, PEERS[peer].title)]
    y, longest = TOP, 1.0
    for title, by_peer in workloads.items():
        parts.append(text(LEFT - 8, y + BAR + 4, title, "end"))
        for peer, share in by_peer.items():
            parts += [bar(LEFT, y, share * RIVAL_WIDTH, COLOURS[peer]),
                      text(LEFT + share * RIVAL_WIDTH + 4, y + BAR - 2, f"{share:.2f}")]
            y, longest = y + BAR, max(longest, share)
        y += GAP
    parts += [f'<path d="M{LEFT + RIVAL_WIDTH} {TOP - 4}V{y}" stroke="#555" stroke-dasharray="3"/>',
              text(LEFT + RIVAL_WIDTH, TOP - 8, RIVAL, "middle")]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" height="{y + GAP}" '
        f'width="{LEFT + longest * RIVAL_WIDTH + MARGIN:.0f}" font-family="sans-serif" '
        'font-size="12">', '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
