"""Orders and sagas a second, beside the baselines, as an SVG."""

from statistics import median

from bench.results import Results
from bench.targets import values

_PANELS = {
    "gather": (
        "Whole orders a second",
        {
            "gathered": "Earmark, gathering driver",
            "small": "Earmark, from pgbench",
            "driver": "Earmark, from Python",
            "application": "Application-side psycopg",
            "absurd": "Absurd",
            "dbos": "DBOS",
        },
    ),
    "sagas": ("Sagas of four empty steps a second", {"small": "Earmark", "absurd": "Absurd", "dbos": "DBOS"}),
}
_WIDTH, _LEFT, _LONGEST, _LINE = 720, 200, 440, 28


def draw(results: Results) -> str | None:
    """A bar is a median, and its line the range over the rounds. Each panel has its own scale."""
    shapes = []
    y = 0
    for part, (title, labels) in _PANELS.items():
        rounds = results[part].rounds if part in results else []
        bars = {label: rates for trial, label in labels.items() if (rates := values(rounds, f"{trial}.rate"))}
        if not bars:
            continue
        y += _LINE + 4
        shapes.append(f'<text x="16" y="{y}" font-size="16" font-weight="bold">{title}</text>')
        scale = _LONGEST / max(map(max, bars.values()))
        for label, rates in bars.items():
            y += _LINE
            shapes += _bar(label, rates, scale, y)
        y += _LINE // 2
    if not shapes:
        return None
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y + 8}"'
            f' viewBox="0 0 {_WIDTH} {y + 8}" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f'<rect width="{_WIDTH}" height="{y + 8}" rx="6" fill="#ffffff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _bar(label: str, rates: list[float], scale: float, y: int) -> list[str]:
    colour = "#2f7ed8" if label.startswith("Earmark") else "#afb8c1"
    low, high = _LEFT + min(rates) * scale, _LEFT + max(rates) * scale
    return [
        f'<text x="{_LEFT - 10}" y="{y}" text-anchor="end">{label}</text>',
        f'<rect x="{_LEFT}" y="{y - 14}" width="{median(rates) * scale:.1f}" height="20" fill="{colour}"/>',
        f'<line x1="{low:.1f}" x2="{high:.1f}" y1="{y - 4}" y2="{y - 4}" stroke="#1f2328"/>',
        f'<text x="{high + 8:.1f}" y="{y}">{median(rates):,.0f}</text>',
    ]
