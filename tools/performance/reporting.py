"""What the scripts that make the tables and charts of docs/performance.md share."""

import sys
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def find_model(models: Path, name: str) -> Path:
    model = next(models.rglob(f"{name}/model.tflite"), None)
    if model is None:
        sys.exit(f"there is no {name}/model.tflite under {models}")
    return model


def three_digits(value: float) -> str:
    return f"{value:#.3g}".rstrip(".") if value < 999.5 else f"{value:.0f}"


def markdown_table(lines: list[list[str]]) -> str:
    """The first line is the heading."""
    heading, *rest = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([heading, "|---" * len(lines[0]) + "|", *rest])


def rewrite_section(page: Path, name: str, text: str) -> None:
    """Replaces what lies between the comments `NAME: start` and `NAME: end`."""
    start, end = f"<!-- {name}: start -->", f"<!-- {name}: end -->"
    before, _, rest = page.read_text().partition(start)
    _, found, after = rest.partition(end)
    if not found:
        sys.exit(f"{page} needs the lines {start} and {end}")
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}")


def bar_chart(
    groups: dict[str, dict[str, float]], colours: dict[str, str], caption: str, full_scale: float, has_rule: bool
) -> str:
    """An SVG with a group of named bars for each label. `has_rule` draws a dashed line at `full_scale`."""
    label_end, full_width, bar, gap, letter = 246, 360, 13, 12, 6
    left = label_end + 20 + letter * max(map(len, colours))
    shapes, y = [], 30
    for label, values in groups.items():
        shapes.append(f'<text x="{label_end}" y="{y + 11}" text-anchor="end">{escape(label)}</text>')
        for name, value in values.items():
            width, figure = round(value / full_scale * full_width), f"{value:.2f}"
            shapes.append(f'<text x="{left - 5}" y="{y + 11}" text-anchor="end">{escape(name)}</text>')
            shapes.append(f'<rect x="{left}" y="{y}" width="{width}" height="{bar - 1}" fill="{colours[name]}"/>')
            x, ink = (left, "white") if width > letter * (len(figure) + 2) else (left + width, "black")
            shapes.append(f'<text x="{x + 4}" y="{y + 10}" fill="{ink}">{figure}</text>')
            y += bar
        y += gap
    if has_rule:
        shapes.append(f'<path d="M{left + full_width} 24V{y}" stroke="black" stroke-dasharray="4"/>')
    shapes.append(f'<text x="{left + full_width}" y="16" text-anchor="end">{escape(caption)}</text>')
    size = f'width="{left + full_width + 50}" height="{y}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
