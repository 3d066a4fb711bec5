"""An experiment's files: JSON, a tidy table, and a figure as PDF and PNG."""

import json
import math
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uema.lifecycle import outputs, verdicts
from uema.lifecycle.experiments.findings import COLUMNS, Findings
from uema.storage import files

_LIFE, _MEAN, _SMALLEST = "#7a8ca3", "#12355b", "#d1495b"
#: Type 42 keeps the text as text, as journals ask. A `$` in an arm's name is no formula.
_STYLE = {"font.size": 8, "pdf.fonttype": 42, "text.parse_math": False}
_INCHES, _ACROSS = 5.5, 3


def publish(findings: Findings, stem: Path) -> None:
    """Writes STEM.json, .csv, .pdf and .png."""
    outputs.write_csv(Path(f"{stem}.csv"), COLUMNS, findings.rows())
    publish_verdict(findings, stem)


def publish_verdict(findings: Findings, stem: Path) -> None:
    with files.replacing(Path(f"{stem}.json")) as file:
        file.write(json.dumps(findings.summary(), indent=2).encode())
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = _figure(findings)
        for kind in ("pdf", "png"):
            with files.replacing(Path(f"{stem}.{kind}")) as file:
                figure.savefig(file, format=kind, dpi=300)


def _figure(findings: Findings) -> Figure:
    rows, summary = math.ceil(len(findings.controls) / _ACROSS), findings.summary()
    figure = Figure(figsize=(_INCHES, 1.75 + 0.7 * rows), layout="constrained")
    grid = figure.add_gridspec(1 + rows, _ACROSS, height_ratios=[3] + [1] * rows)
    main, effects = figure.add_subplot(grid[0, :]), list(findings.effects.values())
    _strip(main, effects)
    main.axvline(findings.smallest, color=_SMALLEST, ls="--", lw=1, label="Smallest of interest")
    counted = verdicts.estimate(effects).lives
    lives = f"n = {counted}" + f" of {len(effects)}" * (counted < len(effects)) + " seeds"
    smoke = ", a quick run" * findings.quick
    main.set_title(
        f"{findings.claim}\n{summary['verdict'].capitalize()} ({lives}{smoke})", loc="left"
    )
    main.set_xlabel(findings.measure)
    figure.legend(
        *main.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    for number, (name, values) in enumerate(findings.controls.items()):
        axes = figure.add_subplot(grid[1 + number // _ACROSS, number % _ACROSS])
        _strip(axes, list(values.values()))
        axes.set_title(name.replace("_", " "), loc="left", fontsize=7)
        axes.tick_params(labelsize=6)
        axes.locator_params(nbins=4)
    return figure


def _strip(axes: Axes, values: list[float]) -> None:
    found = verdicts.estimate(values)
    heights = np.linspace(0.5, 1, len(values))
    axes.axvline(0, color="black", lw=0.6)
    axes.plot(values, heights, "o", color=_LIFE, ms=3, label="One seed")
    if found.effect is not None and found.interval:
        margin, label = found.interval[1] - found.effect, "Mean, with 95% interval"
        axes.errorbar(found.effect, 0, xerr=margin, fmt="D", color=_MEAN, ms=4, lw=1.4, label=label)
    axes.set(ylim=(-0.4, 1.25), yticks=[])
    axes.spines[["top", "left", "right"]].set_visible(False)
