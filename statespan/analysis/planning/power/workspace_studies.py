"""Simulated outcomes as the tables that the tests of H1 to H6 read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from statespan.analysis.planning.power.workspace_cells import MODERATOR, Cells
from statespan.analysis.workspace.hypotheses.causal_inheritance import BRANCH_POINT, SWAPPED
from statespan.analysis.workspace.hypotheses.joint_selection import count_candidates
from statespan.analysis.workspace.hypotheses.judging import judge
from statespan.protocols.statistics import StatisticsSettings

BRANCHES = ["baseline", "critical", "noncritical"]
# Ten branch points: the next state differs from the baseline's in five after a critical ablation, and in
# two after a noncritical one.
ASSUMED_STATES = np.array(
    [[["a b"], ["a c" if n < 5 else "a b"], ["a c" if n % 5 == 0 else "a b"]] for n in range(10)]
)


@dataclass(frozen=True)
class WorkspaceStudies:
    """With people, the size counts them and the trials their seeds. For an agent it is the other way round."""

    hypothesis: str
    cells: Cells
    settings: StatisticsSettings
    people: bool
    samples: int
    queries: int
    family: int
    random: np.ndarray  # each cell's accuracy with random ranking, for H1 and H2
    next_states: np.ndarray  # (branch points, branches, samples) of held facts, for H5
    fresh_worlds: bool = False  # no two episodes have one world, and no two players one seed
    swapped: float = 0  # share of branch points whose two ablations trade next states

    @cached_property
    def _codes(self) -> pd.DataFrame:
        return self.cells.coded(self.cells.kinds)

    def rows(self, size: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        """Return a study's episodes, unplayed, in the protocol's counterbalancing."""
        n_players, n_seeds = (size, trials) if self.people else (trials, size)
        period, _, length = self.cells.rota.shape
        player, seed, sample, place = np.indices((n_players, n_seeds, self.samples, length)).reshape(4, -1)
        kind = self.cells.rota[player % period, seed % period, place]
        known = {
            "player": player,
            "seed": seed + n_seeds * player * self.fresh_worlds,
            "sample": sample,
            "kind": kind,
            "episode": np.arange(len(kind)),
        }
        return self._codes.iloc[kind].reset_index(drop=True).assign(**known)

    def diluted(self, share: float) -> "WorkspaceStudies":
        """Weaken H5's change of the next state to this share."""
        return replace(self, swapped=(1 - share) / 2)

    def detects(self, rows: pd.DataFrame, outcomes: np.ndarray, rng: np.random.Generator) -> bool:
        """Say whether the hypothesis gets the verdict `supported`."""
        who = {"agent": "human" if self.people else "agent", "participant_id": rows.player}
        table = self.cells.kinds.iloc[rows.kind].reset_index(drop=True)
        table = table.assign(**who, seed=rows.seed, episode=rows.episode, queries=self.queries)
        outcome, steps, references = self.settings.outcome, pd.DataFrame(), {}
        if self.hypothesis in MODERATOR:
            won = (rng.random(len(rows)) < self.random[rows.cell]).astype(int)
            # The analysis has each world played once at random, however many players met it.
            references["random"] = table.assign(**{outcome: won})[~rows.duplicated(["seed", "cell"])]
        if self.hypothesis == "H5":
            table = table.assign(**dict.fromkeys(SWAPPED, ""))
            steps = table[["participant_id", "episode"]].assign(step=1, held=self._held(rows, rng))
        if self.hypothesis == "H6":
            n = count_candidates(table.condition)
            target = (table.cue_a + table.cue_b + table.cue_c) % n
            wrong = (target + rng.integers(1, n, len(table))) % n
            table = table.assign(target=target, chosen=np.where(outcomes[:, 0], target, wrong))
        scores = {"correct": outcomes[:, -1], outcome: outcomes[:, 0], f"{outcome}_share": outcomes[:, 0]}
        verdict = judge(
            self.hypothesis, table.assign(**scores), steps, self.settings, references, self.family
        )
        return verdict.verdict == "supported"

    def _held(self, rows: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        """Give each branch point the next states of one of the pilot's."""
        point = rows.groupby(["seed", "stratum", *["player"] * self.people]).ngroup().to_numpy()
        n_known, _, n_samples = self.next_states.shape
        donor = rng.integers(n_known, size=point.max() + 1)[point]
        sample = rows["sample"] + self.samples * rows.player * (not self.people)
        trades = (rng.random(point.max() + 1) < self.swapped)[point]
        branch = np.where(trades, np.array([0, 2, 1])[rows.condition], rows.condition)
        return np.asarray(self.next_states[donor, branch, sample % n_samples])


def read_next_states(episodes: pd.DataFrame, steps: pd.DataFrame) -> np.ndarray:
    """Return what was held after each of a pilot's branches, less the swapped facts."""
    keys = ["participant_id", "session", "episode"]
    first = episodes.merge(steps.sort_values("step", kind="stable").drop_duplicates(keys)[[*keys, "held"]])
    first["state"] = [
        " ".join(sorted(set(str(held).split()) - set(swapped)))
        for held, *swapped in first[["held", *SWAPPED]].itertuples(index=False)
    ]
    states = first.groupby([*BRANCH_POINT, "condition"]).state.agg(list).unstack()
    points = states.reindex(columns=BRANCHES).dropna().to_numpy()
    most = max(map(len, points.ravel()), default=1)
    return np.array([[np.resize(samples, most) for samples in point] for point in points], dtype=object)
