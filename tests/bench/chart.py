"""Draws the benchmark's ratios as an SVG bar chart."""

from html import escape
from pathlib import Path

LABEL_WIDTH, BAR_WIDTH, FIGURE_WIDTH, ROW_HEIGHT, TOP = 330, 380, 60, 24, 40


def draw(ratios: dict[str, float], path: Path) -> None:
    """One bar for each label, in order, and a line at the peers' own speed."""
    scale = BAR_WIDTH / max(1.0, *ratios.values())
    width, height = LABEL_WIDTH + BAR_WIDTH + FIGURE_WIDTH, TOP + ROW_HEIGHT * len(ratios) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#24292f">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="22" font-weight="bold">How many times as fast as the peer (dashed: level)</text>',
    ]
    for index, (label, ratio) in enumerate(ratios.items()):
        top, length = TOP + ROW_HEIGHT * index, round(ratio * scale)
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{top + 13}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length}" height="17" fill="#3572a5"/>',
            f'<text x="{LABEL_WIDTH + max(length, round(scale)) + 6}" y="{top + 13}">{ratio:.1f}x</text>',
        ]
    level = f"M{LABEL_WIDTH + round(scale)} {TOP - 5}V{height - 10}"
    parts.append(f'<path d="{level}" stroke="#24292f" stroke-dasharray="3"/></svg>')
    path.write_text("\n".join(parts) + "\n", encoding="utf-8")
