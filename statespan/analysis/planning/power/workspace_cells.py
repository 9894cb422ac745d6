"""The cells of a workspace protocol, who meets which, and each hypothesis's effect among them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statespan.analysis.planning.power.effects import Joint, Lead, Paired, Shape, Shift
from statespan.analysis.workspace.ceiling import deciding_regimes
from statespan.analysis.workspace.hypotheses.joint_selection import CUE_BY_CONTEXT, count_candidates
from statespan.analysis.workspace.hypotheses.moving_optimum import PREDICTED_SIGN
from statespan.analysis.workspace.hypotheses.relational_core import deciding_pairs
from statespan.analysis.workspace.samples import without_influx
from statespan.protocols.workspace.cells import families, recipes
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.protocols.workspace.structures import DOUBLED, MEETING
from statespan.stimuli.workspace.schedule import showings_of

MODERATOR = {"H1": "horizon", "H2": "volatility"}
PAIRS = {"H3": ("preserved", "item-matched"), "H5": ("noncritical", "critical")}


@dataclass(frozen=True)
class Cells:
    """Cells cross strata with conditions. A cell may hold several kinds of episode, such as patterns of cues."""

    kinds: pd.DataFrame  # a row a kind, with its columns of episodes.tsv
    rota: np.ndarray  # (participants, seeds, episodes): the kinds played; the first two axes repeat
    strata: pd.Index
    conditions: pd.Index

    @property
    def numbers(self) -> np.ndarray:
        """The cells' numbers, as (strata, conditions)."""
        return np.arange(len(self.strata) * len(self.conditions)).reshape(len(self.strata), -1)

    def coded(self, episodes: pd.DataFrame) -> pd.DataFrame:
        """Return `stratum`, `condition` and `cell` for those of the episodes that lie in a cell."""
        strata, conditions = _names(episodes)
        stratum, condition = self.strata.get_indexer(strata), self.conditions.get_indexer(conditions)
        codes = {"stratum": stratum, "condition": condition, "cell": self.numbers[stratum, condition]}
        return pd.DataFrame(codes, index=episodes.index)[(stratum >= 0) & (condition >= 0)]


def resized(protocol: WorkspaceProtocol, **design: object) -> WorkspaceProtocol:
    """Return the protocol with these settings of [design] changed, unchecked."""
    return protocol.model_copy(update={"design": protocol.design.model_copy(update=design)})


def read_cells(protocol: WorkspaceProtocol) -> Cells:
    """Return the cells of one full turn of the protocol's counterbalancing."""
    period = 1 if protocol.design.twins == "all" else len(families(protocol)[0])
    regimes, one_period = recipes(protocol), resized(protocol, seeds=period, samples=1)
    showings = pd.DataFrame(
        {
            "participant": participant,
            "seed": showing.seed,
            "experiment": protocol.experiment,
            "regime": showing.regime,
            "volatility": regimes[showing.regime].volatility,
            "horizon": regimes[showing.regime].horizon,
            "overlap": _overlap(protocol, showing.cell.overlap),
            **showing.cell.labels,
        }
        for participant in range(period)
        for showing in showings_of(one_period, participant)
    )
    showings = _deciding(protocol, showings)
    labels = [name for name in showings if name not in ("participant", "seed")]
    showings = showings.assign(kind=showings.groupby(labels, dropna=False).ngroup())
    kinds = showings.drop_duplicates("kind").sort_values("kind")[labels].reset_index(drop=True)
    rota = showings.sort_values(["participant", "seed", "kind"]).kind.to_numpy().reshape(period, period, -1)
    strata, conditions = (pd.Index(sorted(set(names))) for names in _names(kinds))
    return Cells(kinds, rota, strata, conditions)


def _deciding(protocol: WorkspaceProtocol, showings: pd.DataFrame) -> pd.DataFrame:
    """Leave out what is played but has no say in the verdict."""
    match protocol.experiment:
        case "overlap":
            return without_influx(showings)
        case "relational-core":
            return deciding_pairs(showings)
        case "adaptive":
            return showings[showings.regime.isin(deciding_regimes(protocol))]
    return showings


def _overlap(protocol: WorkspaceProtocol, overlap: float | None) -> float:
    return np.nan if overlap is None else round(protocol.slots(overlap) / protocol.harness.capacity, 4)


def _names(episodes: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return each episode's stratum and condition, as text."""
    overlap = episodes.overlap.map("{:.4f}".format).astype(str)
    match episodes.experiment.iloc[0]:
        case "relational-core":
            return episodes.matching + " " + overlap, episodes.condition
        case "ablation":
            lag = episodes.lag.astype(int).astype(str)
            return episodes.regime + " " + lag + " " + overlap, episodes.condition
        case "adaptive":
            return episodes.regime, episodes.condition.where(
                episodes.condition != "fixed", "fixed " + overlap
            )
        case "synergy":
            items = episodes.condition.replace(DOUBLED, MEETING)  # which have no removals of their own
            removed = episodes.removed.replace("none", "").str.len()
            return items, removed.mask(episodes.condition == DOUBLED, Joint.DOUBLED).astype(str)
    return episodes.regime, overlap


def effect_shape(hypothesis: str, cells: Cells, random: np.ndarray) -> Shape | None:
    """Return None where the protocol lacks the conditions that the test compares."""
    numbers, conditions = cells.numbers, cells.conditions
    if hypothesis in MODERATOR:
        levels = levels_of(hypothesis, cells) * PREDICTED_SIGN[MODERATOR[hypothesis]]
        varied = np.ptp(levels) > 0 and len(conditions) > 1
        return Shift(numbers, conditions.to_numpy().astype(float), levels, random) if varied else None
    if hypothesis in PAIRS:
        first, second = numbers.T[conditions.get_indexer(PAIRS[hypothesis])]
        return Paired(first, second, np.ones(len(first)), numbers.size)
    if hypothesis == "H4":
        if not {"commit", "yoked"} <= set(conditions) or not conditions.str.startswith("fixed").any():
            return None
        rivals = conditions.str.startswith(("fixed", "yoked"))
        return Lead(numbers[:, conditions.get_loc("commit")], numbers.T[rivals], numbers.size)
    complete = set(map(str, CUE_BY_CONTEXT)) <= set(conditions)
    removed = np.tile(conditions.astype(int), len(numbers))
    return Joint(removed, count_candidates(cells.kinds.condition)) if complete else None


def levels_of(hypothesis: str, cells: Cells) -> np.ndarray:
    """Return the horizon (H1) or the volatility (H2) of each stratum."""
    return np.asarray(cells.kinds.groupby("regime")[MODERATOR[hypothesis]].first()[cells.strata], float)
