"""The scene task's claims, and the verdicts on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.inference.sign_flips import FlipSettings, fewest_people, stretches
from statespan.analysis.inference.verdicts import Claim, Controls, GroupTest, Verdict, flip_course, judge
from statespan.analysis.scene.neural.results import People, PlaceFigures, gather, parts_of
from statespan.protocols.scene.neural import NeuralSettings

# Where one contrast both trains and tests, each pair of runs enters twice, which flipping episodes misses.
TRAINED_ON_ITSELF = 2**0.5
LARGEST_LEAN = 0.15  # of the ring's radius; what calibration leaves of a larger one could pass for memory

CLAIMS = {
    "item": Claim(
        "Does the recording carry the items that a transition kept?",
        "for retained keys than for dropped ones",
    ),
    "relational": Claim(
        "Does the recording carry the relations that a transition kept?",
        "for retained bindings than for dropped ones, beyond their items",
    ),
    "core": Claim(
        "Is the relational core carried more strongly than the periphery?",
        "for retaining a core binding than for retaining a peripheral one",
    ),
    "lure": Claim(
        "Does a lure weaken the binding that it lands on?",
        "for untouched retained bindings than for those of the same age that a lure's key had landed on",
    ),
    "behaviour": Claim(
        "Does evidence for a binding predict the answer about it?",
        "for the asked binding before right answers than before wrong ones",
    ),
}
REINSTATED = "for a retained carrier's own place, at its flash, than for the other held places"
CUED_RETRIEVAL = (
    "This shows that a carrier brings back its place when it is cued, not that the binding was active all along. "
    "Whether kept places outlast dropped ones is the item test."
)


@dataclass(frozen=True)
class Verdicts:
    """The verdict on each claim, and the positive control of the item test."""

    control: GroupTest | None
    claims: dict[str, Verdict] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Verdict:
        return self.claims[name]

    @property
    def by_key(self) -> dict[str, Verdict]:
        """The verdicts under their keys in results.json."""
        one_pair = sum(name.startswith("context ") for name in self.claims) == 1
        return {
            "context" if one_pair and name.startswith("context ") else name.replace(" ", "_"): verdict
            for name, verdict in self.claims.items()
        }

    def changed(self, change: Callable[[Verdict], Verdict]) -> "Verdicts":
        """Return the verdicts with each one changed."""
        return replace(self, claims={name: change(verdict) for name, verdict in self.claims.items()})


def flip_settings(settings: NeuralSettings) -> FlipSettings:
    """Return the settings of the sign-flip tests."""
    return FlipSettings(settings.significance, settings.permutations, settings.correction)


def strictest(tables: Sequence[NeuralSettings]) -> NeuralSettings:
    """Return the settings that test a group whose protocols' [analysis] tables differ, whatever their order."""
    first = min(tables, key=lambda each: each.model_dump_json())
    chosen = {
        "significance": min(each.significance for each in tables),
        "permutations": max(each.permutations for each in tables),
        "smallest_effect": min(each.smallest_effect for each in tables),
        "correction": max(each.correction for each in tables),  # the largest t, if any asks for it
        "patterns": "hidden" if any(each.patterns == "hidden" for each in tables) else first.patterns,
        "locks": tuple(sorted({lock for each in tables for lock in each.locks})),
    }
    return first if all(each == first for each in tables) else first.model_copy(update=chosen)


def state_settings(settings: NeuralSettings) -> NeuralSettings:
    """Return the settings that test an agent's states. Layers need not be alike, as neighbouring times are."""
    return settings.model_copy(update={"correction": "max"})


def claims_among(names: Iterable[str]) -> dict[str, Claim]:
    """Return the claims "item" and "relational", and those of these other effects."""
    names = {"item", "relational", *names}
    claims = {name: claim for name, claim in CLAIMS.items() if name in names}
    pairs = sorted(name for name in names if name.startswith("context "))
    for name in pairs:
        _, first, second = name.split()
        question = f"Are the same transitions carried differently in the contexts {first} and {second}?"
        claims[name] = Claim(
            question, f"for retained bindings in one of {first} and {second}", True, len(pairs)
        )
    return claims


def reach_verdicts(people: People, settings: NeuralSettings) -> Verdicts:
    """Return the verdicts "item" and "relational", and those of any other contrast that the people have."""
    claims = claims_among(name for visits in people.values() for visit in visits for name in visit.effects)
    settings = state_settings(settings) if _n_layers(people) else settings
    people, left_out = _calibrated_first(people, settings)
    control = positive_control(people, "item", settings)
    verdicts = {
        name: _judge(people, name, claim, control, settings).adding(left_out)
        for name, claim in claims.items()
    }
    if _n_layers(people):
        verdicts = {name: _of_states(name, each, verdicts["relational"]) for name, each in verdicts.items()}
    return Verdicts(control, verdicts)


def reads_reinstatement(tested: GroupTest | None) -> bool:
    """Tell whether a test's points are the ways in which reinstatement can show, and not times."""
    return tested is not None and _has_ways(tested.course.locks)


def mean_lean(people: People, test: str) -> Estimate | None:
    """Return the degrees by which calibrated people's eyes turn towards a kept or recalled place."""
    leans = parts_of(people, lambda visit: visit.places.lean.get(test) if visit.places else None)
    return Estimate.of(np.array([np.mean(own) for own in leans.values()])) if leans else None


def _has_ways(locks: np.ndarray) -> bool:
    return str(locks[0]).startswith(("voltage", "state"))


def _n_layers(people: People) -> int:
    return max((visit.n_layers for visits in people.values() for visit in visits), default=0)


def _of_states(name: str, verdict: Verdict, relational: Verdict) -> Verdict:
    """The other contrasts compare bindings, and are not corrected for one another. So they need bindings."""
    if name not in ("item", "relational") and verdict.verdict == "detected" != relational.verdict:
        return verdict.withheld("But the state was not found to carry bindings at all.")
    return verdict


def _places(people: People) -> list[PlaceFigures]:
    return [visit.places for visits in people.values() for visit in visits if visit.places]


def _calibrated_first(people: People, settings: NeuralSettings) -> tuple[People, str]:
    """Leave out visits whose gaze calibration failed, if most people's passed. Otherwise gaze has its veto."""
    passed = parts_of(
        people, lambda visit: visit if visit.places and visit.places.calibration == "passed" else None
    )
    failed = sorted(
        parts_of(
            people, lambda visit: visit if visit.places and visit.places.calibration == "failed" else None
        )
    )
    if not failed or len(passed) < max(len(people) / 2, fewest_people(settings.significance)):
        return people, ""
    kept = parts_of(
        people, lambda visit: None if visit.places and visit.places.calibration == "failed" else visit
    )
    return kept, f"Left out, because their gaze calibration failed: {', '.join(failed)}."


def positive_control(people: People, test: str, settings: NeuralSettings) -> GroupTest | None:
    """Test whether what was on the screen decodes. Too few people are tested over their episodes."""
    if (seen := gather(people, test, "visible")) is None:
        return None
    claim = Claim("", "", alternatives=_has_ways(seen.locks))
    return flip_course(seen, flip_settings(settings), claim, TRAINED_ON_ITSELF, by_episode=True)


def _judge(
    people: People, name: str, claim: Claim, control: GroupTest | None, settings: NeuralSettings
) -> Verdict:
    course = gather(people, name)
    if course is None:
        why = "No transition sets retained against dropped in a way that this test can use."
        return Verdict(claim.question, "withheld", why if people else "No recording could be analysed.")
    if ways := _has_ways(course.locks):
        people = parts_of(people, lambda visit: visit if visit.places else None)
        effect = REINSTATED if name == "relational" else claim.effect
        claim = replace(
            claim,
            effect=effect,
            corrected="corrected over signals and patterns",
            control="shown places",
            alternatives=True,
        )
        control = positive_control(people, "relational", settings)
    elif name != "item":
        people = parts_of(people, lambda visit: None if visit.places else visit)
    if n_layers := _n_layers(people):
        over = ["layers"] * (n_layers > 1) + ["patterns" if ways else "windows"]
        claim = replace(claim, corrected=f"corrected over {' and '.join(over)}")
    flips, inflation = (
        flip_settings(settings),
        TRAINED_ON_ITSELF if ways or settings.patterns == "hidden" else 1,
    )
    tested = flip_course(course, flips, claim, inflation, by_episode=True)
    eyes = gather(people, name, "gaze")
    gaze = flip_course(eyes, flips, claim, inflation, by_episode=True) if eyes else None
    if claim.two_sided and tested.fired:
        _, first, second = name.split()
        more, less = (first, second) if course.people[:, tested.significant].mean() > 0 else (second, first)
        claim = replace(claim, effect=f"for retained bindings in {more} than in {less}")
    visits = [visit for own in people.values() for visit in own]
    removed = all(visit.places and visit.places.calibration == "passed" for visit in visits)
    verdict = judge(
        claim,
        tested,
        Controls(control, gaze, removed, not n_layers),
        settings.significance,
        settings.smallest_effect,
    )
    if verdict.verdict == "detected" and n_layers:
        verdict = _with_layers(verdict, tested) if n_layers > 1 else verdict
        return _with_ways(verdict, tested, name) if ways else verdict
    if verdict.verdict != "detected" or not _places(people):
        return verdict
    only_alpha = (
        not any(str(lock).startswith("voltage") for lock in course.locks[tested.significant])
        if ways
        else settings.signal == "alpha"
    )
    verdict = _after_gaze(verdict, people, name, removed, only_alpha)
    return _with_ways(verdict, tested, name) if ways else verdict


def _after_gaze(verdict: Verdict, people: People, name: str, removed: bool, only_alpha: bool) -> Verdict:
    if not removed:
        blind = parts_of(
            people,
            lambda v: v if v.places and v.places.calibration == "failed" and name not in v.gaze else None,
        )
        unchecked = (
            f"But {len(blind)} of them have neither a gaze calibration nor eye channels, so it may be gaze."
        )
        return verdict.withheld(unchecked) if blind else verdict
    if (lean := mean_lean(people, "item" if name == "item" else "relational")) is None:
        return verdict
    interval = " (95% interval {:.2f} to {:.2f})".format(*lean.interval) if lean.interval else ""
    verdict = verdict.adding(f"The eyes leaned towards the place by {lean.estimate:.2f}°{interval}.")
    if abs(lean.estimate) > LARGEST_LEAN * min(figures.ring for figures in _places(people)):
        return verdict.withheld("That is a look and no lean, and too large for the calibration to remove.")
    leaned = (verdict.gaze and verdict.gaze.fired) or (lean.interval and lean.interval[0] > 0)
    if leaned and only_alpha:
        return verdict.adding(
            "Only alpha shows the effect, and a shift of gaze changes alpha in ways that calibration cannot remove."
        )
    return verdict


def _with_layers(verdict: Verdict, tested: GroupTest) -> Verdict:
    layers = tested.course.times.astype(int)
    spans = stretches(np.isin(np.arange(layers.max() + 1), layers[tested.significant]))
    listed = ", ".join(
        f"layers {span[0]} to {span[-1]}" if len(span) > 1 else f"layer {span[0]}" for span in spans
    )
    return verdict.adding(f"With layers counted from 0, the effect is in {listed}.")


def _with_ways(verdict: Verdict, tested: GroupTest, name: str) -> Verdict:
    ways = [
        " with patterns from ".join(str(lock).split()).replace("state", "the state") + " places"
        for lock in dict.fromkeys(tested.course.locks[tested.significant])
    ]
    verdict = verdict.adding(f"It shows in {'; in '.join(ways)}.")
    return (
        verdict.adding(CUED_RETRIEVAL) if name == "relational" and verdict.verdict == "detected" else verdict
    )
