"""From people's effects to a neural verdict, through the positive control and the gaze control."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from statespan.analysis.inference.courses import GroupCourse, Stretch
from statespan.analysis.inference.effect_sizes import SMALLEST_EFFECT, EffectSize, Estimate
from statespan.analysis.inference.sign_flips import FlipSettings, fewest_people, flip_test

Outcome = Literal["detected", "not_detected", "withheld"]
Conclusion = Literal["present", "absent", "unknown"]


@dataclass(frozen=True)
class Claim:
    """What a test asks, in the words of its reason."""

    question: str
    effect: str  # completes "Evidence was stronger ..."
    two_sided: bool = False
    n_comparisons: int = 1
    corrected: str = "corrected over time"
    control: str = "visible keys"  # what the positive control decodes
    alternatives: bool = False  # its points are separate ways for the effect to show, and not times

    def level(self, significance: float) -> float:
        """Return the level of each one-sided test."""
        return significance / (1 + self.two_sided) / self.n_comparisons


@dataclass(frozen=True)
class GroupTest:
    """A sign-flip test of a group's course."""

    course: GroupCourse
    p: float  # NaN where the people were too few for any test
    significant: np.ndarray  # (times,)
    across_people: bool  # otherwise across episodes, which speaks of these people only

    @property
    def fired(self) -> bool:
        """Whether any time point is significant."""
        return bool(self.significant.any())

    def summary(self) -> "GroupFigures":
        """Return the figures that results.json holds."""
        mean, windows = Estimate.of(self.course.means), self.course.windows(self.significant)
        n_people = len(self.course.people)
        return GroupFigures(self.p, mean.estimate, mean.interval, windows, n_people, not self.across_people)


@dataclass(frozen=True)
class GroupFigures:
    """The figures of a `GroupTest`. The estimate is the mean over all its time points."""

    p: float
    estimate: float
    interval: tuple[float, float] | None
    windows: list[Stretch]
    n_participants: int
    exploratory: bool


@dataclass(frozen=True)
class Controls:
    """What a test is held against before it becomes a verdict."""

    positive: GroupTest | None = None
    gaze: GroupTest | None = None  # the same test on the eye channels alone
    gaze_removed: bool = False  # from the sensors, so that eyes that show the effect are no veto
    has_eyes: bool = True  # an agent's states have none


@dataclass(frozen=True)
class Verdict:
    """The answer to a claim. `conclusion` tells an effect that is absent from one that is unknown."""

    question: str
    verdict: Outcome
    reason: str
    tested: GroupTest | None = None
    gaze: GroupTest | None = None
    size: EffectSize = field(default_factory=lambda: EffectSize.of(np.empty(0)))
    conclusion: Conclusion = "unknown"

    def adding(self, sentence: str) -> "Verdict":
        """Return the verdict with one more sentence in its reason."""
        return replace(self, reason=f"{self.reason} {sentence}".strip())

    def withheld(self, sentence: str) -> "Verdict":
        """Return the verdict withheld, for the reason in this sentence."""
        return replace(self.adding(sentence), verdict="withheld", conclusion="unknown")


def flip_course(
    course: GroupCourse,
    settings: FlipSettings,
    claim: Claim | None = None,
    inflation: float = 1,
    by_episode: bool = False,
) -> GroupTest:
    """Flip the signs of people. If they are too few for that to reach the level, there is no test.

    With `by_episode` their episodes are then flipped, allowing for `inflation` as `flip_test` does.
    """
    level = claim.level(settings.significance) if claim else settings.significance
    across_people = len(course.people) >= fewest_people(level)
    values, nothing = course.people, np.zeros(len(course.times), bool)
    if not across_people:
        if not by_episode:
            return GroupTest(course, np.nan, nothing, False)
        values = np.vstack(course.episodes)
        if len(values := values[values.any(axis=1)]) < 2:
            return GroupTest(course, 1.0, nothing, False)
    correction = "max" if len(course.times) == 1 or (claim and claim.alternatives) else settings.correction
    one_sided = replace(settings, significance=level, correction=correction)
    outcomes = [
        flip_test(sign * values, one_sided, course.locks, 1 if across_people else inflation)
        for sign in ((1, -1) if claim and claim.two_sided else (1,))
    ]
    best = min(outcomes, key=lambda outcome: outcome.p)
    return GroupTest(
        course, min(best.p * round(settings.significance / level), 1.0), best.significant, across_people
    )


def judge(
    claim: Claim,
    tested: GroupTest,
    controls: Controls,
    significance: float,
    smallest_effect: float = SMALLEST_EFFECT,
) -> Verdict:
    """Return the verdict on a test, with the size of its effect."""
    size = EffectSize.of(tested.course.means, smallest_effect)
    start = Verdict(claim.question, "withheld", "", tested, controls.gaze, size)
    n_people = len(tested.course.people)
    too_few = (
        f"with too few participants ({n_people}; it takes {fewest_people(claim.level(significance))}), "
        f"sign flips across people cannot reach p ≤ {significance:g}."
    )
    if np.isnan(tested.p):
        return start.adding(f"There is no test: {too_few}")
    figures = f"{format_p(tested.p)} {claim.corrected}, {n_people} participant{'s' * (n_people != 1)}"
    figures += f"; {size}" if tested.across_people else ""
    if tested.fired:
        verdict = _if_found(
            start.adding(f"Evidence was stronger {claim.effect} ({figures})."), tested, controls
        )
    else:
        absent = start.adding(f"Evidence was not reliably stronger {claim.effect} ({figures}).")
        verdict = _if_not_found(absent, claim, tested, controls.positive, significance)
    if tested.across_people:
        return verdict
    exploratory = f"This is exploratory: {too_few} Whole episodes were flipped, which speaks of no one else."
    return replace(verdict.adding(exploratory), conclusion="unknown")


def _if_found(found: Verdict, tested: GroupTest, controls: Controls) -> Verdict:
    detected, gaze = replace(found, verdict="detected", conclusion="present"), controls.gaze
    if not controls.has_eyes:
        return detected
    if controls.gaze_removed:
        detected = detected.adding("The field of the eyes was calibrated and removed first.")
    if gaze is None:
        lacking = "The gaze control was not possible: there is no EOG or eye-tracker channel."
        return detected if controls.gaze_removed else detected.adding(lacking)
    n_watched = len(gaze.course.people)
    if np.isnan(gaze.p):
        return detected.adding(f"The gaze control was not possible: only {n_watched} had eye channels.")
    among = f", in the {n_watched} who had them" if n_watched < len(tested.course.people) else ""
    if not gaze.fired:
        return detected.adding(f"The eye channels alone do not show it ({format_p(gaze.p)}{among}).")
    if controls.gaze_removed:
        return detected.adding(f"The eye channels alone show it too ({format_p(gaze.p)}{among}).")
    return found.adding(f"But the eye channels alone show it too ({format_p(gaze.p)}), so it may be gaze.")


def _if_not_found(
    absent: Verdict, claim: Claim, tested: GroupTest, control: GroupTest | None, significance: float
) -> Verdict:
    if control is None or not control.fired:
        figure = f" ({format_p(control.p)})" if control and np.isfinite(control.p) else ""
        failed = f"The positive control failed: even {claim.control} do not decode{figure}, so a null says nothing."
        return replace(absent, reason=f"{failed} {absent.reason}")
    if not tested.across_people:
        return absent
    seen = f"{claim.control.capitalize()} do decode ({format_p(control.p)})"
    in_window = np.isin(control.course.locks[control.significant], tested.course.locks).any()
    if not in_window:
        seen += ", though not in the tested windows"
    null, smallest = replace(absent, verdict="not_detected"), absent.size.smallest_effect
    ways = list(tested.course.people.T) if claim.alternatives else []
    sizes = [absent.size, *(EffectSize.of(way, smallest) for way in ways)]
    p = max(1.0 if size.equivalence_p is None else size.equivalence_p for size in sizes)
    if p <= significance and in_window:
        ruled_out = (
            f"{seen}, and an effect of dz = {smallest:g} or more is ruled out (equivalence {format_p(p)})."
        )
        return replace(null.adding(ruled_out), conclusion="absent")
    if absent.size.dz_interval and absent.size.dz_interval[1] < 0 and not claim.two_sided:
        return null.adding(f"{seen}. The effect runs the other way, which this one-sided test does not ask.")
    return null.adding(f"{seen}; a weak effect may still have been missed.")


def format_p(p: float) -> str:
    """Return a p value as a paper gives it."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
