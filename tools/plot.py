"""Draws the first table of docs/performance.md as docs/performance.svg."""

import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
ROW = re.compile(r"^\| \[(.+?)\]\(.+?\) \| ([\d.]+)x \| (≤|≥) ([\d.]+)x \|$", re.MULTILINE)
LABEL_WIDTH, TARGET_WIDTH, ROW_HEIGHT = 400, 220, 24


def bar(index: int, name: str, figure: str, relation: str, target: str) -> str:
    cost = float(figure) / float(target) if relation == "≤" else float(target) / float(figure)
    y, width = 36 + index * ROW_HEIGHT, min(cost, 2) * TARGET_WIDTH
    colour = "#3b7dd8" if cost <= 1 else "#d8653b"
    return (
        f'<text x="{LABEL_WIDTH - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>'
        f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>'
    )


def main() -> None:
    rows = ROW.findall(PAGE.read_text(encoding="utf-8"))
    height, line = 46 + len(rows) * ROW_HEIGHT, LABEL_WIDTH + TARGET_WIDTH
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{line + TARGET_WIDTH + 10}"'
        f' height="{height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *(bar(index, *row) for index, row in enumerate(rows)),
        f'<path d="M{line} 28V{height - 8}" stroke="black"/>',
        f'<text x="{line}" y="20" text-anchor="middle">target (shorter is better)</text>',
        "</svg>\n",
    ]
    PAGE.with_suffix(".svg").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
