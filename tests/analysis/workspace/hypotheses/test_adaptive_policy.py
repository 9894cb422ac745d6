"""H4 on played episodes, with players who time their quotas and players who only seem to. Development seeds only."""

import json

import numpy as np
import pandas as pd
import pytest

from statespan.analysis.workspace.ceiling import (
    Rule,
    deciding_regimes,
    find_ceiling,
    regimes_with_room,
    setting_of,
)
from statespan.analysis.workspace.fixed_ranker import Course, course_of, score_fixed, score_quotas
from statespan.analysis.workspace.hypotheses.judging import judge
from statespan.analysis.workspace.quota_replays import replay_quotas
from statespan.experiment.workspace.agents.adaptive import Controller
from statespan.experiment.workspace.agents.rankers import Reasoner
from statespan.stimuli.workspace.schedule import make_world
from tests.workspace import protocol, tables_of


def design(*regimes, seeds=16, samples=1, **adaptive):
    return protocol(
        "adaptive-people",
        design={"regimes": list(regimes), "seeds": seeds, "samples": samples, "first_seed": 201, "runs": 1},
        adaptive=adaptive,
    )


def verdict(settings, kind, participants=(1,), who="agent"):
    episodes, steps = [], []
    for seed in participants:
        own, own_steps = tables_of(settings, kind(np.random.default_rng(seed), sigma=0), seed)
        own = own.merge(replay_quotas(settings, seed, own_steps), on="episode")
        episodes.append(own.assign(agent=who, participant_id=f"sub-{seed}"))
        steps.append(own_steps)
    return judge("H4", pd.concat(episodes, ignore_index=True), pd.concat(steps), settings.analysis)


class Sandbagger(Reasoner):
    """Takes a quota by chance, and throws the episode away once another is imposed."""

    def for_episode(self, number, seed):
        self.overruled = False
        return self

    def commit(self, view):
        self.chosen = int(self.rng.integers(3, 6))
        return self.chosen

    def rank(self, step):
        self.overruled |= step.keep != self.chosen
        return super().rank(step)[:: -1 if self.overruled else 1]


class Recogniser(Reasoner):
    """Senses nothing. It knows a block again, and recalls how many links the next one brought."""

    def __init__(self, rng, sigma):
        super().__init__(rng, sigma)
        self.after, self.last = {}, None

    def commit(self, view):
        coming = self.after.get(self.last) if view.time > 1 else None
        return int(self.rng.integers(3, 6)) if coming is None else 7 - min(max(coming, 1), 5)

    def rank(self, step):
        links = int((self.scores(step)[len(step.held) :] == 1).sum())  # too few, once a chain is lost
        self.after[self.last] = max(links, self.after.get(self.last, 0))
        self.last = tuple((fact.predicate, fact.subject_kind, fact.time) for fact in step.incoming)
        return super().rank(step)


class Clock(Reasoner):
    """Goes by the day, and so by when the next question is due."""

    def commit(self, view):
        return 5 if view.time % 2 else 4


class CueReader(Reasoner):
    def commit(self, view):
        return {"calm": 6, "hectic": 3, None: 4}[view.cue]


class Erratic(Reasoner):
    def commit(self, view):
        return int(self.rng.choice([2, 6]))


@pytest.mark.slow
def test_a_controller_is_supported_where_it_must_sense_the_regime():
    found = verdict(design("sensed", "cued", seeds=30), Controller)
    assert found.verdict == "supported", found.reason
    sensed, cued = found.details.by_cue["sensed"], found.details.by_cue["cued"]
    assert (sensed.regimes, cued.regimes) == (["sensed"], ["cued"])
    assert found.estimate == sensed.lead.estimate and cued.lead.interval[0] > 0
    assert sensed.ceiling.estimate >= sensed.replayed.estimate > 0.1


@pytest.mark.slow
def test_people_share_no_worlds_so_one_seed_each_can_support_it():
    found = verdict(design("sensed", "cued", seeds=1), Controller, range(1, 31), "human")
    assert (found.verdict, found.units) == ("supported", {"people": 30}), found.reason


def test_ranking_badly_when_overruled_wins_the_episodes_and_not_the_verdict():
    found = verdict(design("sensed"), Sandbagger)
    assert found.interval[0] > 0.2 and found.details.yoked.interval[0] > 0.2
    assert found.verdict == "inconclusive" and "ranking better in one condition" in found.reason


@pytest.mark.slow
def test_recognising_a_world_pays_only_where_worlds_come_again():
    again, fresh = (
        verdict(design("unpredictable", seeds=12, samples=3, fixed="all", fresh_worlds=own), Recogniser)
        for own in (False, True)
    )
    assert again.details.deciding.replayed.interval[0] > 0 > fresh.details.deciding.replayed.estimate
    assert fresh.verdict != "supported"


def test_going_by_the_day_is_worth_as_much_in_the_yoked_episode():
    found = verdict(design("sensed"), Clock)
    low, high = found.details.deciding.timing.interval
    assert found.verdict != "supported" and low < 0 < high


def test_reading_the_cue_is_reported_apart_and_decides_only_where_nothing_must_be_sensed():
    found = verdict(design("sensed", "cued"), CueReader)
    assert found.verdict == "inconclusive" and found.details.by_cue["cued"].lead.interval[0] > 0
    alone = verdict(design("cued"), CueReader)
    assert alone.verdict == "supported" and alone.reason.startswith("Where a cue shows the regime")


def test_losing_contradicts_it_only_where_the_ceiling_leaves_room():
    assert verdict(design("sensed"), Erratic).verdict == "contradicted"
    found = verdict(design("unpredictable"), Erratic)
    assert found.interval[1] < 0.05
    assert found.verdict == "inconclusive" and "too little room" in found.reason


def test_the_built_in_worlds_let_a_controller_win_unless_change_is_unpredictable():
    settings = protocol("adaptive")
    assert (regimes_with_room(settings), deciding_regimes(settings)) == (["sensed", "cued"], ["sensed"])
    assert find_ceiling(setting_of(settings, "sensed")).score == 1
    planned = design("sensed", "unpredictable", fresh_worlds=False)
    assert deciding_regimes(planned) == ["sensed", "unpredictable"]


def test_the_ceiling_has_no_foresight():
    setting, rule = setting_of(design("unpredictable"), "unpredictable"), Rule(7, 1, 0)
    course = course_of(make_world(setting.recipe, 1, setting.plan)[0])
    changes = [sum(replaced) for replaced in course.replaced]
    assert setting.expected_changes(course) == [3, *changes[:-1]]
    assert setting.score(rule, course) < score_quotas(course, [7 - change for change in changes]) == 1


def test_the_fixed_ranker_loses_a_chain_until_it_is_replaced_from_the_gap():
    course = Course((3, 3), 8, replaced=((1, 0), (0, 1), (0, 2)), asked=(0, 1, 1))
    assert [score_fixed(course, keep) for keep in (2, 3, 4, 5, 7)] == [1 / 3, 1 / 3, 2 / 3, 1, 2 / 3]


@pytest.mark.slow
def test_the_report_draws_the_ceiling_and_quotes_the_means_of_its_chart(tmp_path, cli):
    study = tmp_path / "study"
    cli("init", study, "--protocol", "adaptive-people")
    cli("simulate", study, "--agent", "controller", "--participants", 8)
    cli("analyze", study)
    out = study / "derivatives" / "statespan"
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    by_cue = results["hypotheses"]["controller"]["H4"]["details"]["by_cue"]
    (table,) = (out / "figures").glob("ceiling-*.tsv")
    drawn = pd.read_csv(table, sep="\t").set_index(["regime", "condition"]).accuracy
    for regime in ("sensed", "cued"):
        leads, means = by_cue[regime], drawn[regime]
        quoted = leads["commit_score"], leads["rival_score"], leads["ceiling"]["estimate"]
        shown = means["commit"], means["fixed 0.5"], means["ceiling"] - means["best fixed"]
        assert quoted == pytest.approx(shown, abs=1e-5)
