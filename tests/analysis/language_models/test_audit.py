"""The audit passes every experiment as it is played, and fails for each leak that is planted."""

import json
import re
from dataclasses import asdict, replace

import pytest

from statespan.analysis.language_models.audit import audit_calls, audit_study
from statespan.dataset.study.journal import read_journal
from statespan.experiment.scene.language_model import NoteTaker
from statespan.experiment.workspace import harness
from statespan.experiment.workspace.loop import EpisodeLoop
from statespan.stimuli.scene import views
from statespan.stimuli.scene.silhouettes import CARRIER_NAMES
from statespan.stimuli.workspace.facts import read_cards
from statespan.stimuli.workspace.prompts import WorkspacePrompts
from tests.chat_server import completion, kind_of
from tests.llm_studies import (
    BOTH_TASKS,
    PLACES,
    SCENE,
    WORKSPACE,
    events,
    log_paths,
    logged,
    make_study,
    simulate,
    user_text,
)

ONE_CELL = WORKSPACE.replace("[0.25, 0.5, 0.75]", "[0.5]")
OWN_REGIMES = ONE_CELL.replace('regimes = ["hybrid"]\n', "")
EXPERIMENTS = {
    "overlap": WORKSPACE,
    "distractor": ONE_CELL.replace("hybrid", "influx"),
    "horizon": OWN_REGIMES + "depth = 2\n[horizon]\nhorizons = [2]\nvolatilities = [0.5]",
    "relational-core": OWN_REGIMES.replace("= 3", "= 1").replace("0.5", "1") + "[relational_core]",
    "adaptive": WORKSPACE.replace("hybrid", "unpredictable") + '[adaptive]\nfixed = "best"',
    "ablation": ONE_CELL.replace("hybrid", "stable") + "[ablation]\nlags = [1]",
    "synergy": OWN_REGIMES.replace("0.5", "0.875").replace("= 3", "= 1")
    + 'depth = 4\nblock = 2\n[synergy]\nitems = ["reversal"]\nremovals = ["none"]',
    "interruption": ONE_CELL + "[interruption]\nafter = 2\nlength = 1",
    "controls": ONE_CELL + "[controls]",
    "look-ups-on-return": ONE_CELL + '[interruption]\nafter = 2\nlength = 1\nconditions = ["retrieval"]',
    "matched-summary": ONE_CELL + '[controls]\nsummary = "matched"\nconditions = ["summary"]',
    "summary-ablation": ONE_CELL.replace("hybrid", "stable") + "[ablation]\nlags = [1]\nsummary = true",
    "scene": SCENE + "[localiser]\nrepeats = 1",
    "scene-places": PLACES,
    "scene-mid-queries": PLACES.replace("places", "gratings"),
    "scene-simultaneous": SCENE + 'layout = "simultaneous"\nn_items = 8',
    "scene-core": SCENE.partition("cells")[0] + "[core]",
    "scene-lure": SCENE.partition("cells")[0].replace("repeats = 1", "repeats = 2") + "[lure]\nshare = 0.5",
    "role-twins": OWN_REGIMES.replace("= 3", "= 1") + '[relational_core]\nmatching = ["roles"]',
    "meeting": OWN_REGIMES.replace("0.5", "0.917").replace("= 3", "= 1")
    + 'depth = 5\nblock = 3\n[harness]\ncapacity = 12\n[synergy]\nitems = ["meeting"]\nremovals = ["none"]',
    "volatility": OWN_REGIMES
    + "depth = 2\nchains = 4\ndistractor_density = 0\nhidden_question = true\n[volatility]\nrevised = [1, 4]",
    "forecasts": WORKSPACE.replace("hybrid", "cued")
    + 'hidden_question = true\n[adaptive]\nfixed = "best"\nfresh_worlds = true\nalways_ask = true',
}
DISGUISED = {"relabel_entities": True, "rename_predicates": True}


def fallible(_, request):
    """Fail now and then, and write summaries that hoard every proposition seen."""
    if request["seed"] % 7 == 0:
        return completion("Pass.")
    if kind_of(request) == "summarise":
        return completion({"summary": "\n".join(re.findall(r'(?m)^(?:"|\W?p\d{3}).*', user_text(request)))})
    return None


def play(protocol, server, folder, cli, **llm):
    study = make_study(folder, protocol, **llm)
    cli(*simulate(study, server.url))
    return study


def leaks(study):
    return [asdict(row) for row in audit_study(study).problems() if row.problem == "leak"]


def with_text(call, more):
    system, user = call.messages
    return call.model_copy(update={"messages": [system, user | {"content": f"{user['content']}\n{more}"}]})


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_passes_with_every_prompt_read(name, server, tmp_path, cli):
    server.script, index = fallible, list(EXPERIMENTS).index(name)
    llm = {"paraphrase": index % 3 + 1, **(DISGUISED if index % 2 == 0 else {})}
    study = play(EXPERIMENTS[name], server, tmp_path, cli, **llm)
    result = json.loads(cli("audit", study.root, "--json"))
    assert (result["problems"], result["passed"], result["prompts"]) == ([], True, len(server.requests))


def test_a_dropped_proposition_is_found_in_any_wording_and_any_part_of_the_request(server, tmp_path, cli):
    study = play(ONE_CELL, server, tmp_path, cli)
    journal, (*earlier, last), table = read_journal(study.journal_paths()[0]), logged(study), events(study)
    held = table.held.dropna().iloc[-1].split()
    cards = read_cards(" ".join(table.cards.dropna()))
    id_, predicate, subject, object_, _ = next(card for card in cards if card[0] not in held)
    wordings = [
        f"{predicate}({subject},{object_})",
        f"Recall that {subject} still {predicate} the {object_}.",
        json.dumps({"object": object_, "subject": subject, "predicate": predicate}),
        f"You dropped {id_}.",
    ]
    planted = [with_text(last, text) for text in wordings]
    planted.append(last.model_copy(update={"parameters": last.parameters | {"metadata": {"old": [id_]}}}))
    planted.append(
        last.model_copy(update={"messages": [{"role": "assistant", "content": ""}, *last.messages]})
    )
    for call in planted:
        _, problems = audit_calls(journal, [*earlier, call])
        assert [(problem.kind, problem.place) for problem in problems] == [("leak", last.place)]
    _, predicate, subject, object_, _ = next(card for card in cards if card[0] in held)
    assert audit_calls(journal, [*earlier, with_text(last, f"{subject} {predicate} {object_}")])[1] == []


@pytest.mark.parametrize("name", ["overlap", "interruption", "controls"])
def test_a_prompt_builder_that_remembers_is_caught_despite_relabelling(
    name, server, tmp_path, cli, monkeypatch
):
    honest, seen = WorkspacePrompts._facts, []

    def remembering(self, heading, facts, **values):
        seen.extend(facts)
        stale = [fact._replace(id="x") for fact in seen[-17:-16] if heading == "held"]
        return honest(self, heading, [*facts, *stale], **values)

    monkeypatch.setattr(WorkspacePrompts, "_facts", remembering)
    study = play(EXPERIMENTS[name], server, tmp_path, cli, concurrency=1, paraphrase=2, **DISGUISED)
    assert leaks(study)
    cli("audit", study.root, fails=True)


def test_a_harness_that_takes_back_a_dropped_fact_is_caught_by_its_own_journal(
    server, tmp_path, cli, monkeypatch
):
    honest, dropped = harness.next_workspace, []

    def refilling(step, order, derived):
        kept, earlier = honest(step, order, derived), dropped[-1:] if step.time == 2 else []
        dropped.extend(fact for fact in step.held if fact not in kept)
        return (*earlier, *kept[len(earlier) :])

    monkeypatch.setattr(harness, "next_workspace", refilling)
    found = leaks(play(ONE_CELL, server, tmp_path, cli, concurrency=1))
    assert (found[0]["step"], found[0]["call"]) == (3, "rank")


def test_old_facts_are_excused_only_in_the_conditions_that_show_them(server, tmp_path, cli):
    for name, condition, without in [
        ("interruption", "transcript", "goal"),
        ("controls", "retrieval", "workspace"),
    ]:
        study = play(f'{EXPERIMENTS[name]}\nconditions = ["{condition}"]', server, tmp_path / name, cli)
        journal, calls = read_journal(study.journal_paths()[0]), logged(study)
        assert audit_calls(journal, calls)[1] == []
        first = journal.events[0]
        marker = replace(first.marker, fields={**first.marker.fields, "condition": without})
        journal.events[0] = replace(first, marker=marker)
        assert "leak" in {problem.kind for problem in audit_calls(journal, calls)[1]}


def test_a_summary_that_the_model_did_not_write_is_a_leak(server, tmp_path, cli, monkeypatch):
    honest = EpisodeLoop._summarise

    def helpful(self, turn, *arguments):
        outcome = honest(self, turn, *arguments)
        self.summary += " " + harness.sentences(turn.block[:1])
        return outcome | {"summary": self.summary}

    monkeypatch.setattr(EpisodeLoop, "_summarise", helpful)
    study = play(EXPERIMENTS["controls"] + '\nconditions = ["summary"]', server, tmp_path, cli, concurrency=1)
    assert [row["call"] for row in leaks(study)] == ["summarise", "summarise", "answer"]


@pytest.mark.parametrize("channel", ["screen", "notes"])
def test_a_hidden_key_that_is_shown_again_is_a_leak(channel, server, tmp_path, cli, monkeypatch):
    honest, keys = NoteTaker.see, {}

    def telling(self, view):
        if isinstance(view, views.Flash):
            keys[view.carrier] = keys[view.carrier] if view.key is None else view.key
            if channel == "screen":
                view = replace(view, key=keys[view.carrier])
        honest(self, view)
        if channel == "notes" and isinstance(view, views.Delay):
            self.remembered = list(keys.items())[:4]

    monkeypatch.setattr(NoteTaker, "see", telling)
    with monkeypatch.context() as patch:
        patch.setattr("statespan.tasks.scene.scene_cost", lambda *_: "")
        patch.setattr("statespan.experiment.scene.language_model.SceneModel.call_ahead", lambda *_: None)
        study = play(SCENE, server, tmp_path, cli, **DISGUISED)
    assert leaks(study) and all(row["step"] > 0 for row in leaks(study))


@BOTH_TASKS
def test_what_cannot_be_read_does_not_pass(protocol, server, tmp_path, cli):
    study = play(protocol, server, tmp_path, cli, concurrency=1)
    journal, (first, *rest) = read_journal(study.journal_paths()[0]), logged(study)
    blank = first.model_copy(update={"messages": [message | {"content": "?"} for message in first.messages]})
    stray = first.model_copy(update={"step": 99})
    for calls in ([blank, *rest], [first, first, *rest], [stray, first, *rest], [first, *rest[:-1]]):
        assert {problem.kind for problem in audit_calls(journal, calls)[1]} == {"unverified"}
    log_paths(study)[0].unlink()
    cli("audit", study.root, fails=True)


def test_a_mid_episode_prompt_that_gives_the_place_away_is_caught(server, tmp_path, cli):
    study = play(PLACES, server, tmp_path, cli)
    journal, calls = read_journal(study.journal_paths()[0]), logged(study)
    asked = next(call for call in calls if call.turn)
    flashes = events(study).query("trial_type == 'flash'").set_index(["episode", "scene", "position"])
    flash = flashes.loc[asked.episode, asked.step, asked.turn - 1]
    assert flash.key_visible == 0
    told = with_text(asked, f"{CARRIER_NAMES[int(flash.carrier)]} is at {60 * int(flash.key)}")
    _, problems = audit_calls(journal, [told if call is asked else call for call in calls])
    assert [(problem.kind, problem.place) for problem in problems] == [("leak", asked.place)]


def test_a_study_without_language_models_has_nothing_to_pass(tmp_path, cli):
    study = make_study(tmp_path, SCENE)
    cli("simulate", study.root, "--agent", "oracle")
    assert "no visit to audit" in cli("audit", study.root, fails=True)
