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

from benchmarks.targets import FROM_CSR, OVER_FLOOR, Goal, Row, best_peer, goals, strew_time

Results = dict[str, Any]

VERSION = 1
HEADER = (
    "| job | floor | best peer | strew | over floor | target | vs peer "
    "| groups | best +csr | deterministic | torch's | scratch MiB | strategy |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|"
)


def _cell(result: dict[str, Any] | None) -> str:
    if result is None or "us" not in result:
        return "FAILED" if result else ""
    return f"{result['us']:.0f}"


def format_row(name: str, row: Row) -> str:
    time, floor, calls = strew_time(row), row["floor"], row["strew"]
    peer, csr = best_peer(row), best_peer(row, FROM_CSR)
    cells = [
        name,
        f"{floor:.0f}",
        f"{peer[0]:.0f} {peer[1]}" if peer else "",
        _cell(calls["default"]),
        f"{time / floor:.2f}" if time else "",
        f"{OVER_FLOOR[name]:.2f}" if name in OVER_FLOOR else "",
        f"{peer[0] / time:.2f}x" if peer and time else "",
        _cell(calls.get("groups")) + (f"; {_cell(calls['csr'])} on CSR" if "csr" in calls else ""),
        f"{csr[0]:.0f}" if csr else "",
        _cell(calls.get("deterministic")),
        _cell(row["peers"].get("torch.deterministic")),
        f"{calls['default']['scratch'] / 2**20:.0f}" if time else "",
        calls["default"].get("strategy", ""),
    ]
    return "| " + " | ".join(cells) + " |"


def errors(results: Results, side: str) -> list[str]:
    return [
        f"{name}, {side} {call}: {result['error']}"
        for name, row in results["jobs"].items()
        for call, result in row[side].items()
        if "error" in result
    ]


def yardstick_rows(results: Results) -> dict[str, Row]:
    return {name: row for name, row in results["jobs"].items() if name in OVER_FLOOR}


def format_means(results: Results) -> list[str]:
    timed = [(row, time) for row in yardstick_rows(results).values() if (time := strew_time(row))]
    ratios = {
        "times the floor": [time / row["floor"] for row, time in timed],
        "times as fast as the best peer": [
            peer[0] / time for row, time in timed if (peer := best_peer(row))
        ],
    }
    return [
        f"Geometric mean of {len(each)} of the {len(OVER_FLOOR)} jobs: "
        f"{statistics.geometric_mean(each):.2f} {what}."
        for what, each in ratios.items()
        if each
    ]


def format_goal(goal: Goal) -> str:
    text = f"{goal.what} {goal.value:.2f}"
    return text if goal.is_met else f"{text} MISSES {goal.limit:.2f}"


def format_goals(results: Results) -> list[str]:
    by_job = {name: list(goals(name, row)) for name, row in results["jobs"].items()}
    every = [goal for each in by_job.values() for goal in each]
    met, unknown = sum(goal.is_met for goal in every), sum(goal.value is None for goal in every)
    lines = [f"Targets: {met} met, {len(every) - met - unknown} missed, {unknown} not measured."]
    for name, each in by_job.items():
        if measured := [format_goal(goal) for goal in each if goal.value is not None]:
            lines.append(f"- {name}: {'; '.join(measured)}")
    return lines


def format_summary(results: Results) -> str:
    lines = [f"Microseconds on {results['device']}, which copies {results['copy_tb_s']:.3g} TB/s."]
    lines += format_means(results) + format_goals(results)
    return "\n".join(lines + errors(results, "peers") + errors(results, "strew"))


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(content)}</text>'


def draw_chart(results: Results) -> str:
    """Two bars for each job, strew's time and the best peer's, as multiples of the floor."""
    left, span, top, pitch, width = 150, 500, 64, 34, 820
    bars = []
    for name, row in yardstick_rows(results).items():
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
