"""An evaluation as a page of tables, plots and sample sheets."""

import html
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import figure, rc_context

from gan_kit.evaluation.results import Plot, Results
from gan_kit.images import save_generated

PAGE = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Makeover: evaluation</title>
<style>
body {{ font: 15px system-ui, sans-serif; margin: 2em; }}
table {{ border-collapse: collapse; }}
th, td {{ padding: 0.25em 0.9em; border-bottom: 1px solid #ddd; text-align: left; }}
img {{ max-width: 100%; }}
figure {{ margin: 1.5em 0; }}
</style>
<h1>Evaluation</h1>
<p>Brackets hold 95% intervals. A figure that comes from a network carries its name, and compares only with figures of
that network, on the same data and sample counts. <a href="figures.json">figures.json</a> has every count.</p>
{figures}
<h2>Plots</h2>
{plots}
<h2>Samples</h2>
{sheets}
<h2>Protocol</h2>
{protocol}
"""


def write_report(results: Results, folder: Path) -> Path:
    """Returns the page."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "figures.json").write_text(json.dumps(results.plain(), indent=2) + "\n")
    (folder / "judge.safetensors").write_bytes(results.judge)
    plots, sheets = [], []
    for number, plot in enumerate(results.plots, 1):
        with rc_context({"text.parse_math": False}):  # a name may hold dollar signs
            _drawn(plot, results).savefig(folder / f"plot-{number}.png", dpi=100)
        plots.append(f'<img src="plot-{number}.png" alt="{html.escape(plot.title)}">')
    for number, (caption, sheet) in enumerate(results.sheets.items(), 1):
        save_generated(sheet, folder / f"sheet-{number}.png")
        sheets.append(f'<figure><figcaption>{html.escape(caption)}</figcaption><img src="sheet-{number}.png"></figure>')
    cells = {
        method: {name: f"{f.value:.3f} ({f.low:.3f}\u00a0to\u00a0{f.high:.3f})" for name, f in figures.items()}
        for method, figures in results.methods.items()
    }
    page = PAGE.format(
        figures=pd.DataFrame(cells).to_html(na_rep="", border=0),
        plots="\n".join(plots),
        sheets="\n".join(sheets),
        protocol=pd.Series(results.protocol).to_frame().to_html(header=False, border=0),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _drawn(plot: Plot, results: Results) -> figure.Figure:
    shown = {method: own for method, own in results.methods.items() if own.keys() & set(plot.ticks.values())}
    canvas = figure.Figure((5.5 + 0.25 * len(plot.ticks), 3.6), layout="constrained")
    axes = canvas.subplots()
    marks: list[Any] = []
    for place, own in enumerate(shown.values()):
        points = [(tick, *own[name][:3]) for tick, name in enumerate(plot.ticks.values()) if name in own]
        ticks, values, lows, highs = np.array(points).T
        ticks += 0.7 * ((place + 0.5) / len(shown) - 0.5)
        errors = np.abs([values - lows, highs - values])
        marks.append(axes.errorbar(ticks, values, errors, fmt="o-" if plot.joined else "o", capsize=3))
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right"} if sum(map(len, plot.ticks)) > 50 else {}
    axes.set_xticks(range(len(plot.ticks)), list(plot.ticks), **slanted)
    axes.set(title=plot.title, xlim=(-0.5, len(plot.ticks) - 0.5))
    axes.grid(axis="y", alpha=0.3)
    canvas.legend(marks, list(shown), loc="outside right upper", frameon=False)
    return canvas
