"""Puts measured tables into docs/performance.md, and draws its chart."""

import html
import re

from bench.machine import ROOT, describe
from bench.rows import Failure, Row, Table, digits

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "performance.svg"

# The ending of the rows' names, and the panel's title.
PANELS = [
    ("-event", "Nanoseconds an event (less is better)"),
    ("-duktape", "Duktape, times the untraced run (less is better)"),
    ("-bytes", "Bytes an event (less is better)"),
    ("-decode", "Decoding, million events a second (more is better)"),
]
WIDTH, HEIGHT, BAR = 420, 140, 250
STYLE = """text { font: 13px sans-serif; fill: #1f2328 } .title { font-weight: bold }
.page { fill: #fff } .peer { fill: #9aa4af } .own { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .peer { fill: #59636e } .own { fill: #4493f8 }
}"""


def markdown(table: Table) -> str:
    lines = ["| Measure | Median | Range |", "|---|---|---|"]
    lines += [f"| {' | '.join([row.title, *row.cells()[:2]])} |" for row in table.rows]
    return "\n".join([*lines, "", f"`scripts/bench --only {table.name}` on {describe()}."])


def panel(title: str, rows: list[Row]) -> list[str]:
    shapes = [f'<text class="title" y="20">{html.escape(title)}</text>']
    for place, row in enumerate(rows):
        name = row.name.split("-")[0]
        length = max(1.0, BAR * row.median / max(other.median for other in rows))
        y, kind = 32 + 24 * place, "own" if name == "librec" else "peer"
        shapes += [
            f'<text y="{y + 13}">{name}</text>',
            f'<rect class="{kind}" x="64" y="{y}" width="{length:.1f}" height="17"/>',
            f'<text x="{70 + length:.1f}" y="{y + 13}">{digits(row.median)}</text>',
        ]
    return shapes


def chart(peers: Table) -> str:
    size = f'width="{2 * WIDTH}" height="{2 * HEIGHT + 8}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', f"<style>{STYLE}</style>"]
    lines.append(f'<rect class="page" {size}/>')
    for place, (ending, title) in enumerate(PANELS):
        lines.append(f'<g transform="translate({12 + place % 2 * WIDTH} {place // 2 * HEIGHT})">')
        lines += [*panel(title, [row for row in peers.rows if row.name.endswith(ending)]), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def publish(table: Table) -> None:
    begin, end = f"<!-- {table.name} -->", f"<!-- /{table.name} -->"
    page, found = re.subn(
        f"{begin}.*{end}",
        lambda _: f"{begin}\n{markdown(table)}\n{end}",
        PAGE.read_text(),
        flags=re.DOTALL,
    )
    if not found:
        raise Failure(f"{PAGE} has no {begin} and {end}")
    PAGE.write_text(page)
    if table.name == "peers":
        CHART.write_text(chart(table))
