"""What one prediction of a competing account is given, and what it finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast
from statespan.analysis.inference.units import Undecidable
from statespan.analysis.workspace.hypotheses.evidence import Gate, Verdict, format_points
from statespan.analysis.workspace.samples import Sample
from statespan.dataset.study.calls import AGENT_PREFIX

Side = Literal["for", "against", "neither"]
PERFECT_READING = (
    "This agent is handed facts as data and never misread a proof that it held. A reader who can be "
    "distracted may differ."
)


class NotPlayed(Exception):
    """The group has played no protocol that makes this comparison."""


@dataclass(frozen=True)
class Comparison:
    """A difference, and what the account expects of it."""

    effect: Contrast
    expects: Literal["more", "no less", "no more"]
    smallest: float  # the least difference that matters
    statement: str
    sample: Sample
    # Why a result on that side would be no evidence, as when the design alone gives it.
    given: Mapping[Side, str] = field(default_factory=dict)
    unmet: str = ""  # why the data cannot fall for the account, whatever the difference
    settled: Side | None = None  # where a hypothesis's verdict has already said how the data fall
    further: Mapping[str, Contrast] = field(default_factory=dict)


@dataclass(frozen=True)
class Group:
    """One group's samples, and its verdicts on H1 to H6."""

    samples: Sequence[Sample]
    verdicts: Mapping[str, Verdict]

    def largest(
        self, experiment: str, *conditions: str, prefer: Callable[[Sample], bool] = lambda sample: False
    ) -> Sample:
        """Return the largest sample of an experiment that has these conditions. Its results play no part."""
        own = [sample for sample in self.samples if sample.experiment == experiment]
        if usable := [s for s in own if len(s.episodes) and set(conditions) <= set(s.episodes.condition)]:
            return max(usable, key=lambda sample: (prefer(sample), len(sample.episodes)))
        if empty := [sample for sample in own if sample.episodes.empty]:
            raise Undecidable(empty[0].left_out)
        raise NotPlayed

    def behind(self, *hypotheses: str) -> Sample:
        """Return the sample that decided the first of these hypotheses that was tested."""
        for name in hypotheses:
            for sample in self.samples:
                if sample.protocol == self.verdicts[name].protocol:
                    if sample.episodes.empty:
                        raise Undecidable(sample.left_out)
                    return sample
        raise NotPlayed

    def gates(self, sample: Sample) -> dict[str, Gate]:
        """Return the gate of each hypothesis that this sample decided."""
        own = {name: each for name, each in self.verdicts.items() if each.protocol == sample.protocol}
        return {name: each.gate for name, each in own.items() if each.gate}

    def by_proofs(self) -> "Group":
        """Return the group with only proven answers counted as right. A remembered card cannot be cited."""
        samples = [
            replace(sample, episodes=sample.episodes.assign(correct=sample.episodes.proof_valid))
            for sample in self.samples
        ]
        return Group(samples, self.verdicts)


def from_hypothesis(group: Group, name: str, subject: str) -> Comparison:
    """Return a hypothesis's own test, for an account that expects its effect to be absent."""
    sample, verdict = group.behind(name), group.verdicts[name]
    if verdict.estimate is None or verdict.interval is None or verdict.p is None:
        raise Undecidable(f"{name} could not be estimated.")
    effect = Contrast(verdict.estimate, verdict.interval, verdict.p, verdict.units)
    statement = f"{subject} {format_points(effect)}, and {name} is {verdict.verdict}."
    sides: dict[str, Side] = {"supported": "against", "contradicted": "for"}
    settled = sides.get(verdict.verdict, "neither")
    return Comparison(effect, "no more", sample.settings.smallest_effect, statement, sample, settled=settled)


def reads_text(episodes: pd.DataFrame) -> bool:
    """Tell whether the players read words, as people and language models do, and are not handed objects."""
    return bool(episodes.person.any() or episodes.agent.str.startswith(AGENT_PREFIX).any())


def perfect_reading(episodes: pd.DataFrame) -> str:
    """Return a caveat if the player is a program that answers rightly whenever it holds the proof."""
    answers = episodes.correct[episodes.supported == 1]
    return PERFECT_READING if not reads_text(episodes) and answers.all() else ""


def require_skill(episodes: pd.DataFrame, sample: Sample) -> None:
    """Conditions in which the player only guesses are alike whatever is true."""
    best, chance = episodes.groupby("condition").correct.mean().max(), (1 / episodes.n_options).mean()
    if best <= chance + sample.settings.floor:
        raise Undecidable(f"Accuracy is near chance ({chance:.0%}) in these conditions: at most {best:.0%}.")
