"""An experiment's files: JSON, a tidy table, and a figure as PDF and PNG."""

import textwrap
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uema.lifecycle import outputs
from uema.lifecycle.output_kinds import (
    EXPERIMENT_COLUMNS,
    EXPERIMENT_TABLE,
    VERDICT,
    VERDICT_FIGURE,
)
from uema.lifecycle.studies import verdicts
from uema.lifecycle.studies.experiments.findings import Control, Findings

_LIFE, _MEAN, _SMALLEST = "#7a8ca3", "#12355b", "#d1495b"
#: Type 42 keeps the text as text, as journals ask. A `$` in an arm's name is no formula.
_STYLE = {"font.size": 8, "pdf.fonttype": 42, "text.parse_math": False}
_INCHES, _ACROSS = 5.5, 2
#: Heights: of the primary measure, of an axis with its label, and of each case above that.
_MAIN_INCHES, _AXIS_INCHES, _CASE_INCHES = 1.2, 0.45, 0.28
#: A line of the title.
_LINE_INCHES, _LINE_LETTERS = 0.14, 88


def check(stem: Path) -> None:
    outputs.check(Path(f"{stem}.csv"), EXPERIMENT_TABLE)
    check_verdict(stem)


def check_verdict(stem: Path) -> None:
    outputs.check(Path(f"{stem}.json"), VERDICT)
    for suffix in VERDICT_FIGURE.suffixes:
        outputs.check(Path(f"{stem}{suffix}"), VERDICT_FIGURE)


def publish(findings: Findings, stem: Path) -> None:
    """Writes STEM.json, .csv, .pdf and .png."""
    outputs.write_csv(Path(f"{stem}.csv"), EXPERIMENT_TABLE, [EXPERIMENT_COLUMNS, *findings.rows()])
    publish_verdict(findings, stem)


def publish_verdict(findings: Findings, stem: Path) -> None:
    outputs.write_json(Path(f"{stem}.json"), VERDICT, findings.summary())
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = _figure(findings)
        for kind, key in (("pdf", "Creator"), ("png", "Software")):
            with outputs.writing(Path(f"{stem}.{kind}"), VERDICT_FIGURE) as file:
                figure.savefig(file, format=kind, dpi=300, metadata={key: VERDICT_FIGURE.mark})


def _figure(findings: Findings) -> Figure:
    panels: dict[str, list[Control]] = defaultdict(list)
    for control in findings.controls.values():
        panels[control.measure].append(control)
    listed = list(panels.values())
    rows = [listed[first : first + _ACROSS] for first in range(0, len(listed), _ACROSS)]
    title = _title(findings)
    heights = [_MAIN_INCHES + _LINE_INCHES * len(title)]
    heights += [_AXIS_INCHES + _CASE_INCHES * max(map(len, row)) for row in rows]
    figure = Figure(figsize=(_INCHES, sum(heights) + _AXIS_INCHES), layout="constrained")
    top, *below = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    main = top.subplots()
    _primary(main, findings)
    main.set_title("\n".join(title), loc="left", fontsize=8)
    figure.legend(
        *main.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    for band, row in zip(below, rows, strict=True):
        for axes, controls in zip(band.subplots(1, len(row), squeeze=False)[0], row, strict=True):
            _panel(axes, controls)
    return figure


def _title(findings: Findings) -> list[str]:
    effects, summary = list(findings.effects.values()), findings.summary()
    counted = verdicts.estimate(effects).lives
    lives = f"n = {counted}" + f" of {len(effects)}" * (counted < len(effects)) + " seeds"
    verdict = f"{summary['verdict'].capitalize()} ({lives}{', a quick run' * findings.quick})"
    lines = (findings.claim, f"{verdict}. {summary['reason']}" if summary["reason"] else verdict)
    return [part for line in lines for part in textwrap.wrap(line, _LINE_LETTERS)]


def _primary(axes: Axes, findings: Findings) -> None:
    effects = list(findings.effects.values())
    _strips(axes, [effects])
    axes.axvline(findings.smallest, color=_SMALLEST, ls="--", lw=1, label="Smallest of interest")
    axes.set(xlabel=findings.measure, yticks=[])


def _panel(axes: Axes, controls: list[Control]) -> None:
    _strips(axes, [list(control.effects.values()) for control in controls])
    axes.set_yticks(range(len(controls)), [each.case.replace("_", " ") for each in controls])
    axes.set_xlabel(controls[0].measure, fontsize=7, loc="right")
    axes.tick_params(labelsize=7, left=False)
    axes.locator_params("x", nbins=4)


def _strips(axes: Axes, cases: list[list[float]]) -> None:
    """From the top down, a row for each case: its seeds, over their mean and its interval."""
    axes.axvline(0, color="black", lw=0.6)
    for row, values in enumerate(cases):
        heights = row - np.linspace(0.1, 0.3, len(values))
        axes.plot(values, heights, "o", color=_LIFE, ms=3, label="One seed")
        found = verdicts.estimate(values)
        if found.effect is not None and found.interval:
            margin, label = found.interval[1] - found.effect, "Mean, with 95% interval"
            axes.errorbar(
                found.effect, row + 0.17, xerr=margin, fmt="D", color=_MEAN, ms=4, label=label
            )
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.spines[["top", "left", "right"]].set_visible(False)
