"""The summary under the workspace's budget, and look-ups after an interruption."""

import numpy as np
import pytest

from statespan.experiment.workspace.agents.rankers import Reasoner
from statespan.experiment.workspace.harness import sentences, within_quota
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.facts import Fact
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import events_of, protocol, script, small, tables_of

OLD = [Fact(f"p{n}", "opens", f"K{n}", f"V{n}", 0) for n in (10, 11, 12)]
NEW = [Fact(f"p{n}", "opens", f"K{n}", f"V{n}", 1) for n in (20, 21)]
LOOKING_UP = {"design": {"seeds": 4}, "interruption": {"conditions": ["retrieval"]}}


class Copyist(Reasoner):
    def summarise(self, view):
        return f"{sentences(view.incoming[:5])} {view.summary}"


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("K10 V10. K11 V11. K12 V12. K20 V20. K21 V21.", "K10 V10. K11 V11. K20 V20."),
        ("K10 V10 K11 V11 K12 V12; K21 opens V21", "K21 opens V21"),
        ("K10 V10. K10 opens V10. K11 V11. Look for S9", "K10 V10. K10 opens V10. K11 V11. Look for S9"),
        ("", ""),
    ],
)
def test_a_clause_over_the_quota_is_cut_and_the_rest_stay(written, kept):
    assert within_quota(written, OLD, NEW, keep=2, admit=1) == kept


def test_two_facts_about_the_same_entities_take_one_place():
    twin = OLD[0]._replace(id="p13", predicate="sees")
    assert within_quota("K10 opens V10.", [*OLD, twin], NEW, keep=1, admit=0) == "K10 opens V10."


def test_a_matched_summary_holds_what_the_workspace_holds():
    both = protocol("controls", design={"seeds": 1}, controls={"conditions": ["workspace", "summary"]})
    _, steps = tables_of(both, "random")
    assert set(steps.held.str.split().str.len()) == {8} and (steps.keep == 8 * steps.overlap).all()
    assert steps.groupby("condition").overlap.nunique().to_dict() == {"summary": 3, "workspace": 3}


def test_a_written_summary_is_held_to_the_quota():
    settings = protocol("controls", design={"seeds": 1}, controls={"conditions": ["summary"]})
    _, steps = tables_of(settings, Copyist(np.random.default_rng(0)))
    # Of the five new sentences that it writes, 5, 4 and 2 fit. Old ones fill the quota's other part.
    assert steps.groupby("overlap").carried_tokens.max().to_dict() == {0.25: 21, 0.5: 24, 0.75: 24}


def test_a_summary_gets_the_very_branches_that_the_workspace_gets():
    task = WorkspaceTask(small("summary-ablation"), 1)
    worlds = {
        policy: {
            (e.labels["lag"], e.labels["condition"], e.world.hash)
            for e in task.episodes
            if e.policy == policy
        }
        for policy in ("fixed", "summary")
    }
    assert worlds["fixed"] == worlds["summary"] and len(worlds["fixed"]) == 9
    assert {episode.labels["experiment"] for episode in task.episodes} == {"summary-ablation"}


@pytest.mark.parametrize("suffix", ["", "-people"])
def test_the_summary_is_ablated_in_the_kind_of_world_that_h5_has(suffix):
    own, h5 = (protocol(name + suffix) for name in ("summary-ablation", "ablation"))
    assert (own.world, own.harness, own.design.regimes) == (h5.world, h5.harness, h5.design.regimes)
    assert own.ablation.model_dump(exclude={"summary", "lags"}) == h5.ablation.model_dump(
        exclude={"summary", "lags"}
    )


def test_a_written_summary_starts_without_the_ablated_fact_and_fails_for_it():
    episodes, steps = tables_of(small("summary-ablation"), Copyist(np.random.default_rng(0)))
    written = steps[steps.memory == "summary"]
    assert written.summary.notna().all() and steps.summary[steps.memory == "workspace"].isna().all()
    holding = written.apply(lambda row: row.critical_id in row.held.split(), axis=1)
    assert set(written.condition[holding]) == {"baseline", "noncritical"}
    assert not episodes.proof_valid[episodes.condition == "critical"].any()


def test_look_ups_resume_the_thread_at_a_price():
    episodes, _ = tables_of(protocol("interruption", **LOOKING_UP), "reasoner:sigma=0")
    assert set(episodes.proof_valid) == {1} and set(episodes.retrievals) == {6}
    assert episodes.retrieved_tokens.min() > 6 * 5, "stale facts come back too"
    assert set(episodes.retrieval_time) == {8}, "a nominal second for each look-up, and for each stop"
    assert (episodes.episode_time == 8 + 8).all(), "the briefing, five transitions, the return and the query"


def test_the_return_offers_only_what_was_looked_up():
    limited = LOOKING_UP | {"interruption": {"conditions": ["retrieval"], "searches": 2}}
    task = WorkspaceTask(protocol("interruption", **limited), 1)
    seen = script(task, task.episodes[:1], "reasoner")
    searches = [(view, entity) for view, entity in seen if isinstance(view, views.Search)]
    back = next(view for view, _ in seen if isinstance(view, views.Step) and view.keep is None)
    assert [view.left for view, _ in searches] == [2, 1] and searches[0][0].held == ()
    assert {fact.object for fact in back.incoming} == {entity for _, entity in searches}
    assert max(fact.time for fact in back.incoming) <= task.episodes[0].world.aside.start_time


def test_an_agent_that_cannot_search_gets_nothing_back():
    events = events_of(protocol("interruption", **LOOKING_UP), "guesser")
    answers = events[(events.trial_type == "response") & events.aside.isna()]
    assert set(answers.retrievals) == set(answers.supported) == {0}
