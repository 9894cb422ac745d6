"""What a design lets H2 say: whether volatility is apart from horizon, and how each side of the optimum fails."""

import numpy as np
import pandas as pd

from statespan.analysis.workspace.samples import Sample, without_influx

SIDES = {-1: "below", 1: "above"}
INSTEAD = "The protocol `volatility`"


def errors_by_side(episodes: pd.DataFrame, optima: pd.DataFrame) -> pd.DataFrame | None:
    """Return, below and above each volatility's plateau, the shares of episodes with each kind of error.

    Perseveration is a wrong answer that cites a superseded card. Fragmentation is a proof's card dropped.
    """
    if not {"fragmentation_error", "perseveration_error", "correct"} <= set(episodes):
        return None
    rows = episodes.merge(optima[["volatility", "first", "last"]], on="volatility")
    side = np.sign(rows.overlap - rows.overlap.clip(rows["first"], rows["last"])).map(SIDES)
    rows = rows.assign(
        side=side,
        fragmentation=rows.fragmentation_error,
        perseveration=rows.perseveration_error * (1 - rows.correct),
    )
    cells = rows.groupby(["volatility", "side"])
    shares = cells[["fragmentation", "perseveration"]].mean().astype(float).round(4)
    return shares.assign(episodes=cells.size()).reset_index()


def describe_errors(errors: pd.DataFrame) -> str:
    """Return a sentence for each side of the plateau that was played, over all volatilities."""
    sentences = []
    for side, keeping in (("below", "too little"), ("above", "too much")):
        if len(own := errors[errors.side == side]):
            lost, misled = np.average(own[["fragmentation", "perseveration"]], axis=0, weights=own.episodes)
            sentences.append(
                f"With {keeping} kept, {lost:.0%} of the episodes lost a fact of the proof (fragmentation) and "
                f"{misled:.0%} were answered wrongly from a stale one (perseveration)."
            )
    return " ".join(sentences)


def describe_horizon(sample: Sample) -> str:
    """Say whether the sample's design keeps volatility apart from the horizon."""
    if sample.experiment == "volatility":
        return f"The horizon is {sample.episodes.horizon.max():g} transitions at every volatility."
    if sample.experiment == "horizon":
        return (
            "In this design volatility changes how many new facts must be admitted, and stale ones can mostly be "
            f"dropped. {INSTEAD} tests whether keeping them does harm."
        )
    rows, ages = without_influx(sample.episodes), ""
    if "proof_age" in rows:
        calmest, *_, wildest = rows.groupby("volatility").proof_age.mean()
        ages = (
            f": a proof's oldest fact is {calmest:.1f} transitions old at the lowest volatility, "
            f"and {wildest:.1f} at the highest"
        )
    return f"This design confounds volatility with horizon{ages}. {INSTEAD} separates them."
