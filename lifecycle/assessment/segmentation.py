"""Scores masks against Truth, with one matching of slots to things for the whole episode."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq
from scipy.optimize import linear_sum_assignment

from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.common.readings import Array

#: A thing is in view, for counting identity switches, when it covers this share of the frame.
_IN_VIEW = 0.004


@dataclass(frozen=True)
class Matching:
    """Which slots hold which true things."""

    #: By thing that was ever in view: its slots, and their IoU with it over the episode.
    slots: dict[int, list[int]]
    iou: dict[int, float]


def match(masks: Array, truth: Array, slots: int) -> Matching:
    """Slots that are mostly body make up the body together. Each toy gets one of the others."""
    overlap = overlaps(masks, truth, slots).sum(0)
    of_body = np.flatnonzero((overlap.argmax(1) == BODY) & (overlap.sum(1) > 0))
    others = np.setdiff1d(np.arange(slots), of_body)
    toys = FIRST_TOY + np.flatnonzero(overlap.sum(0)[FIRST_TOY:])
    iou = overlap / np.maximum(overlap.sum(0) + overlap.sum(1)[:, None] - overlap, 1)
    matched: dict[int, list[int]] = {int(toy): [] for toy in toys}
    for slot, toy in zip(*linear_sum_assignment(-iou[np.ix_(others, toys)]), strict=True):
        if overlap[others[slot], toys[toy]]:
            matched[int(toys[toy])] = [int(others[slot])]
    if overlap[:, BODY].any():
        matched[BODY] = of_body.tolist()

    def score(thing: int, chosen: list[int]) -> float:
        shared = overlap[chosen, thing].sum()
        return float(shared / (overlap[chosen].sum() + overlap[:, thing].sum() - shared))

    return Matching(matched, {thing: score(thing, chosen) for thing, chosen in matched.items()})


def identity_switches(masks: Array, truth: Array, slots: int) -> int:
    """How often the slot that holds most of a toy differs from when the toy was last in view."""
    switches = 0
    for toy in overlaps(masks, truth, slots)[..., FIRST_TOY:].transpose(2, 0, 1):
        holders = toy[toy.sum(1) >= _IN_VIEW * masks[0].size].argmax(1)
        switches += int((holders[1:] != holders[:-1]).sum())
    return switches


def colour_clusterings(images: Array, most: int, random: np.random.Generator) -> list[Array]:
    """The baseline's masks: k-means on colour and on chromaticity, each with a few values of k."""
    pixels = images.reshape(-1, 3).astype(np.float32)
    clusterings = []
    for colours in (pixels / 255, pixels / (pixels.sum(1, keepdims=True) + 1)):
        sample = colours[random.integers(len(colours), size=20_000)]
        for clusters in sorted({max(most - 4, 2), max(most - 2, 2), most}):
            labels = vq(colours, _k_means(sample, clusters, random))[0]
            clusterings.append(labels.reshape(len(images), -1))
    return clusterings


def _k_means(points: Array, clusters: int, random: np.random.Generator) -> Array:
    centres = points[:1].copy()
    while len(centres) < clusters and (weights := vq(points, centres)[1].astype(float) ** 2).any():
        centres = np.vstack([centres, random.choice(points, p=weights / weights.sum())])
    for _ in range(15):
        labels = vq(points, centres)[0]
        for label in np.unique(labels):
            centres[label] = points[labels == label].mean(0)
    return centres


def overlaps(masks: Array, truth: Array, slots: int) -> Array:
    """(tick, slot, thing) counts of pixels."""
    ticks, things = len(masks), max(int(truth.max()) + 1, FIRST_TOY)
    cells = (np.arange(ticks)[:, None] * slots + masks.reshape(ticks, -1)) * things
    counts = np.bincount(
        (cells + truth.reshape(ticks, -1)).ravel(), minlength=ticks * slots * things
    )
    return counts.reshape(ticks, slots, things)
