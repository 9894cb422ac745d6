"""What counts as an independent observation, and how such units are resampled.

Every table here has a `seed` (the world's) and a `player`. A player is one person, or one agent however many
participants it was run as: an agent that plays a seed again adds precision for that seed, but no new unit.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd


class Undecidable(Exception):
    """These data cannot answer the question. The message says why, in a sentence for the report."""


def with_players(table: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `player` and `person`, from `agent` and `participant_id`."""
    person = table.agent == "human"
    return table.assign(player=table.participant_id.where(person, table.agent), person=person)


def sampling_units(table: pd.DataFrame) -> list[str]:
    """Return the columns over whose levels a claim must hold: seeds, people, or both if people share seeds."""
    if not table.person.any():
        return ["seed"]
    return ["player", "seed"] if _shares_seeds(table) and not too_few_shared_seeds(table) else ["player"]


def _shares_seeds(table: pd.DataFrame) -> bool:
    return bool(table.drop_duplicates(["seed", "player"]).seed.duplicated().any())


def too_few_shared_seeds(table: pd.DataFrame) -> int:
    """Return the number of seeds, where people shared too few of them for any test over seeds, and else 0."""
    n = table.seed.nunique()
    return n if n < fewest_units(0.05) and _shares_seeds(table) else 0


def fewest_units(alpha: float) -> int:
    """Return the fewest units with which a two-sided sign-flip test can reach `alpha`."""
    return int(np.ceil(np.log2(2 / alpha)))


def unit_name(unit: str) -> str:
    """Return the report's word for the column "seed" or "player"."""
    return "seeds" if unit == "seed" else "people"


def require_units(n: int, unit: str, alpha: float) -> None:
    """Raise `Undecidable` if a sign-flip test over `n` units could not reach `alpha`."""
    if n < fewest_units(alpha):
        claim = "A claim about people" if unit == "player" else "The test"
        raise Undecidable(
            f"{claim} takes at least {fewest_units(alpha)} {unit_name(unit)} with every condition, "
            f"and the data have {n}."
        )


def one_row_a_cell(table: pd.DataFrame, value: str | list[str], conditions: Sequence[str]) -> pd.DataFrame:
    """Average each player's repeats of a seed under the same conditions."""
    keys = list(
        dict.fromkeys(
            ["player", "person", "seed", *(["template"] if "template" in table else []), *conditions]
        )
    )
    return table.groupby(keys, dropna=False, as_index=False)[value].mean()


def condition_means(table: pd.DataFrame, value: str) -> pd.Series:
    """Return each condition's mean as a chart draws it: a seed counts once, however often a player met it."""
    return one_row_a_cell(table, value, ["condition"]).groupby("condition")[value].mean()


def bootstrap_weights(table: pd.DataFrame, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Return how often each row is drawn in each sample, (samples, rows). Crossed units are drawn separately."""
    weights = np.ones((n_samples, len(table)), dtype=np.float32)
    for unit in sampling_units(table):
        codes, levels = pd.factorize(table[unit])
        draws = rng.multinomial(len(levels), np.full(len(levels), 1 / len(levels)), n_samples)
        weights *= draws.astype(np.float32)[:, codes]
    return weights


def varying(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """Return those of the columns that are known in every row and have several values."""
    return [
        name for name in columns if name in table and table[name].notna().all() and table[name].nunique() > 1
    ]
