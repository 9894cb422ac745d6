"""What a group's choices draw on: cards that it has dropped, and the chains among those on view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, logsumexp

from statespan.analysis.cache import cached, input_key
from statespan.analysis.inference.sign_flips import sign_flip_p
from statespan.analysis.inference.units import fewest_units
from statespan.analysis.workspace.choices import Choices, read_choices
from statespan.dataset.study.folder import Study
from statespan.dataset.study.runs import Run

LEVEL = 0.01  # of each test
REMEMBERED_SHARES = np.array([0.05, 0.1, 0.2, 0.4, 0.8, 0.99])


@dataclass(frozen=True)
class Recall:
    """The evidence of a memory beside the workspace."""

    guesses: int  # choices among options that the held cards did not tell apart, the right one among them
    right: int
    by_chance: float  # how many of them are right without such a memory
    p_answers: float
    pairs: int  # of cards that looked alike, one of them critical
    preference: float | None  # how much likelier a card is to be ranked higher if it is the critical one
    p_rankings: float
    remembers: bool

    def __str__(self) -> str:
        found = []
        if self.p_answers <= LEVEL:
            found.append(
                f"Among options that the held cards did not tell apart, {self.right:,} of {self.guesses:,} "
                f"answers were right, where chance gives {self.by_chance:,.0f}."
            )
        if self.p_rankings <= LEVEL and self.preference:
            found.append(
                "Of two cards that nothing on view tied to the goal, being the critical one raised the chance "
                f"of the higher rank by {100 * self.preference:.0f} points."
            )
        return " ".join(found)


def weigh_recall(visits: Sequence[Choices]) -> Recall:
    """Test the choices in a group's visits to one protocol that the cards on view could not guide."""
    guesses, pairs = _joined([v.guesses for v in visits]), _joined([v.loose for v in visits])
    among = guesses[guesses.among.astype(bool)]
    p_answers, (preference, p_rankings) = _answers(guesses), _rankings(pairs)
    return Recall(
        guesses=len(among),
        right=int(among.right.sum()),
        by_chance=float((1 / among.alike).sum()),
        p_answers=p_answers,
        pairs=int(pairs.n.sum()),
        preference=preference,
        p_rankings=p_rankings,
        remembers=min(p_answers, p_rankings) <= LEVEL,
    )


def too_lucky(episodes: pd.DataFrame) -> str:
    """Return a sentence if answers without a held proof are reliably nearer to perfect than to chance, or "".

    That proves no hoard, since held cards can tell much without a proof. It finds those who leave few blind guesses.
    """
    if "supported" not in episodes or (unproven := episodes[episodes.supported == 0]).empty:
        return ""
    questions = unproven.groupby(["seed", "regime"], dropna=False).correct.mean()
    chance = float((1 / unproven.n_options).mean())
    if bdtrc(int(questions.sum()) - 1, len(questions), (1 + chance) / 2) > LEVEL:
        return ""
    return (
        f"Without a held proof, {unproven.correct.sum():,} of {len(unproven):,} answers were right, where "
        f"guessing gives {chance:.0%}."
    )


def follows_chains(visits: Sequence[Choices]) -> bool:
    """Tell whether a group reliably ranks a link of the goal's chains above one that only looks like it.

    Noise makes that preference smaller. Whoever judges each card by itself has none.
    """
    return _rankings(_joined([visit.lookalikes for visit in visits]))[1] <= LEVEL


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables)


def _answers(guesses: pd.DataFrame) -> float:
    """Return 1 over the likelihood ratio of remembering a share of the answers, which bounds p (Markov).

    Each question counts once, however often it was met, since a habit such as taking the first option repeats.
    """
    if guesses.empty:
        return 1.0
    gains = guesses.assign(gain=guesses.alike * guesses.right - guesses.among.astype(int))
    each = gains.groupby(["seed", "regime", "step"]).gain.mean().to_numpy(float)
    evidence = logsumexp(
        np.log1p(np.outer(REMEMBERED_SHARES, each)).sum(axis=1), b=1 / len(REMEMBERED_SHARES)
    )
    return float(np.exp(-max(evidence, 0)))


def _rankings(pairs: pd.DataFrame) -> tuple[float | None, float]:
    """Compare within kinds of pair, so that no taste for a kind of card counts. Seeds are the units."""
    if pairs.empty:
        return None, 1.0
    counts, first = pairs.n.to_numpy(float), pairs.first_critical.to_numpy(float)
    kinds = pd.factorize(pairs.kinds)[0]
    critical = first - (np.bincount(kinds, counts * first) / np.bincount(kinds, counts))[kinds]
    # Centred on its own mean instead, a kind that two seeds share would count twice.
    higher = pairs.first_higher.to_numpy(float) - 0.5
    if pairs.seed[critical != 0].nunique() < fewest_units(LEVEL):
        return None, 1.0
    by_seed = np.bincount(pd.factorize(pairs.seed)[0], counts * critical * higher)
    spread = counts @ critical**2
    return float(by_seed.sum() / spread), sign_flip_p(by_seed) if by_seed.sum() > 0 else 1.0


def stored_choices(study: Study, runs: Sequence[Run]) -> Choices:
    """Return the choices in one visit's runs, from the cache if they are there."""

    def compute() -> dict[str, object]:
        found = read_choices(pd.concat(run.read_events() for run in runs))
        return {name: table.to_dict("list") for name, table in found._asdict().items()}

    key = input_key([run.events_path for run in runs], None)
    stored = cached(study.derivatives / "cache", f"{runs[0].visit.stem}_choices", key, compute)
    return Choices(*(pd.DataFrame(stored[name]) for name in Choices._fields))
