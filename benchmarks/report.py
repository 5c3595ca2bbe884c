"""A run of the yardstick as a table and as a chart, from its JSON alone.

python3 -m benchmarks.report RESULTS.json [--chart CHART.svg]
"""

import argparse
import json
import math
import statistics
from html import escape
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Results = dict[str, Any]

VERSION = 1
HEADER = (
    "| job | floor | best peer | strew | over floor | target | vs peer "
    "| groups | best +csr | deterministic | torch's | strategy |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|"
)


def best_peer(row: Row, from_csr: bool = False) -> tuple[float, str] | None:
    times = [
        (result["us"], name)
        for name, result in row["peers"].items()
        if "us" in result and name.endswith("+csr") == from_csr and name != "torch.deterministic"
    ]
    return min(times, default=None)


def strew_time(row: Row) -> float | None:
    time: float | None = row["strew"].get("default", {}).get("us")
    return time


def _cell(result: dict[str, Any] | None, floor: float | None = None) -> str:
    if result is None or "error" in result:
        return "FAILED" if result else ""
    return f"{result['us']:.0f}" + (f" ({result['us'] / floor:.2f})" if floor else "")


def format_row(name: str, row: Row) -> str:
    time, floor, calls = strew_time(row), row["floor"], row["strew"]
    peer, csr = best_peer(row), best_peer(row, from_csr=True)
    cells = [
        name,
        f"{floor:.0f}",
        f"{peer[0]:.0f} {peer[1]}" if peer else "",
        _cell(calls.get("default")),
        f"{time / floor:.2f}" if time else "",
        f"{row['target']:.2f}" + (" missed" if time and time / floor > row["target"] else ""),
        f"{peer[0] / time:.2f}x" if peer and time else "",
        _cell(calls.get("groups"), floor),
        f"{csr[0]:.0f}" if csr else "",
        _cell(calls.get("deterministic")),
        _cell(row["peers"].get("torch.deterministic")),
        calls.get("default", {}).get("strategy", ""),
    ]
    return "| " + " | ".join(cells) + " |"


def errors(results: Results, side: str) -> list[str]:
    return [
        f"{name}, {side} {call}: {result['error']}"
        for name, row in results["jobs"].items()
        for call, result in row[side].items()
        if "error" in result
    ]


def format_summary(results: Results) -> str:
    timed = [(row, time) for row in results["jobs"].values() if (time := strew_time(row))]
    gains = [peer[0] / time for row, time in timed if (peer := best_peer(row))]
    lines = [f"Microseconds on {results['device']}, which copies {results['copy_tb_s']} TB/s."]
    if timed:
        mean = statistics.geometric_mean(time / row["floor"] for row, time in timed)
        met = sum(time / row["floor"] <= row["target"] for row, time in timed)
        lines.append(
            f"Geometric mean: {mean:.2f} times the floor; {met} of {len(timed)} on target."
        )
    if gains:
        mean = statistics.geometric_mean(gains)
        lines.append(
            f"Geometric mean: {mean:.2f} times as fast as the best peer, on {len(gains)} jobs."
        )
    return "\n".join(lines + errors(results, "peers") + errors(results, "strew"))


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(content)}</text>'


def draw_chart(results: Results) -> str:
    """Two bars for each job, strew's time and the best peer's, as multiples of the floor."""
    left, span, top, pitch, width = 150, 500, 64, 34, 820
    bars = []
    for name, row in results["jobs"].items():
        if time := strew_time(row):
            entries = [(time, "strew", "#0969da")]
            entries += [(*peer, "#afb8c1")] if (peer := best_peer(row)) else []
            bars.append(
                (
                    name,
                    [(us / row["floor"], f"{us:.0f} µs, {who}", fill) for us, who, fill in entries],
                )
            )
    longest = math.ceil(max((bar[0] for _, pair in bars for bar in pair), default=1))
    bottom = top + pitch * len(bars)

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        _text(
            12,
            24,
            f"strew and its best peer on {results['device']}",
            'font-size="15" font-weight="bold"',
        ),
        _text(12, 43, "Time as a multiple of the memory floor. Shorter is better."),
    ]
    for tick in range(1, longest + 1, math.ceil(longest / 15)):
        x = left + span * tick / longest
        parts.append(f'<path d="M{x:.1f} {top - 6}V{bottom}" stroke="#e6eaef"/>')
        parts.append(_text(x, bottom + 15, f"{tick}x", 'text-anchor="middle"'))
    for i, (name, pair) in enumerate(bars):
        parts.append(_text(left - 8, top + pitch * i + 17, name, 'text-anchor="end"'))
        for j, (ratio, label, fill) in enumerate(pair):
            y, length = top + pitch * i + 13 * j, span * ratio / longest
            parts.append(
                f'<rect x="{left}" y="{y}" width="{length:.1f}" height="12" fill="{fill}"/>'
            )
            parts.append(_text(left + length + 5, y + 10, label, 'font-size="11"'))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="12" fill="#1f2328">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints a saved run of the yardstick.")
    parser.add_argument("results", type=Path)
    parser.add_argument("--chart", type=Path, help="draw this SVG file")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    if results.get("version") != VERSION or "jobs" not in results:
        parser.error(f"{args.results} is not from this version of the yardstick")
    print(HEADER, *(format_row(*job) for job in results["jobs"].items()), "", sep="\n")
    print(format_summary(results))
    if args.chart:
        args.chart.write_text(draw_chart(results), encoding="utf-8")


if __name__ == "__main__":
    main()
