"""Held-out score against tokens, as an SVG with a panel for each task."""

from benchmarks.head_to_head import grid
from burnish.report.html.charts import Axis

WIDTH, HEIGHT, LEGEND = 440, 270, 60  # of a panel, and the height of the legend
LEFT, RIGHT, TOP, BOTTOM = 55, 25, 30, 50
_COLOURS = "#000000 #999999 #8c7a3b #0072b2 #56b4e9 #009e73 #d55e00"
COLOURS = dict(zip(grid.TOOLS, _COLOURS.split(), strict=True))


def draw(panels):
    """`panels` holds, for each task and tool, points of (tokens, score, low, high)."""
    parts = []
    for number, tool in enumerate(
        tool for tool in grid.TOOLS if any(tool in each for each in panels.values())
    ):
        x, y = LEFT + 135 * (number % 6), 20 + 22 * (number // 6)
        parts += [_marker(tool, x, y), _text(x + 10, y + 4, tool, "start")]
    for number, (task, series) in enumerate(panels.items()):
        place = f"{WIDTH * (number % 2)} {LEGEND + HEIGHT * (number // 2)}"
        parts += [f'<g transform="translate({place})">', *_panel(task, series), "</g>"]
    height = LEGEND + HEIGHT * ((len(panels) + 1) // 2)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * WIDTH} {height}" role="img" '
            'font-family="sans-serif" font-size="12">',
            "<title>Held-out score against tokens, with 95% intervals</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _panel(task, series):
    every = [point for points in series.values() for point in points]
    across = Axis.over([0, *(point[0] for point in every)])
    up = Axis.over([value for point in every for value in point[2:]], format=".0%")

    def x(tokens):
        return round(LEFT + across.at(tokens) / 100 * (WIDTH - LEFT - RIGHT), 1)

    def y(score):
        return round(TOP + up.down(score) / 100 * (HEIGHT - TOP - BOTTOM), 1)

    yield _text(LEFT, TOP - 12, f"{task}: held-out score", "start")
    yield _text(WIDTH / 2, HEIGHT - 14, "tokens spent, thousands")
    for tick in across.ticks:
        yield _text(x(tick), HEIGHT - BOTTOM + 18, f"{tick / 1000:g}")
    for tick in up.ticks:
        yield f'<path d="M{LEFT} {y(tick)}H{WIDTH - RIGHT}" stroke="#e5e5e5"/>'
        yield _text(LEFT - 10, y(tick) + 4, f"{tick:.0%}", "end")
    for tool, points in series.items():
        line = " ".join(f"{x(tokens)},{y(score)}" for tokens, score, *_ in points)
        yield f'<polyline points="{line}" fill="none" stroke="{COLOURS[tool]}"/>'
        for tokens, score, low, high in points:
            yield f'<path d="M{x(tokens)} {y(low)}V{y(high)}" stroke="{COLOURS[tool]}" opacity="0.4"/>'
            yield _marker(tool, x(tokens), y(score))


def _marker(tool, x, y):
    """Round for burnish, square for the others."""
    rounding = 5 if tool == "auto" else 0
    return (
        f'<rect x="{x - 4.5:g}" y="{y - 4.5:g}" width="9" height="9" rx="{rounding}" fill="{COLOURS[tool]}"/>'
    )


def _text(x, y, text, anchor="middle"):
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{text}</text>'
