"""Role twins and converging proofs: what the worlds hold, whoever plays them."""

from collections import Counter
from itertools import product

import pytest

from benchmarks.relations import on_chains
from statespan.errors import StateSpanError
from statespan.experiment.workspace.evaluator import Evaluator
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace.drawing import ICONS
from statespan.stimuli.workspace.engine import Knowledge
from statespan.stimuli.workspace.illustrations import illustration
from statespan.stimuli.workspace.prompts import WorkspacePrompts
from statespan.stimuli.workspace.schedule import make_schedule, practice_episode
from statespan.stimuli.workspace.templates import TEMPLATES
from statespan.stimuli.workspace.views import Step
from tests.workspace import protocol

EVERY_TEMPLATE = {"design": {"seeds": len(TEMPLATES)}, "world": {"templates": list(TEMPLATES)}}
PEOPLES_SLOTS = EVERY_TEMPLATE | {
    "design": {"seeds": len(TEMPLATES), "overlaps": [0.917]},
    "harness": {"capacity": 12},
}


def episodes(name, tables=EVERY_TEMPLATE, **labels):
    found = make_schedule(protocol(name, **tables), 0).episodes
    found = sorted((e for e in found if labels.items() <= e.labels.items()), key=lambda e: e.seed)
    assert {episode.world.template for episode in found} == set(TEMPLATES)
    return found


def twins():
    worlds = (
        [e.world for e in episodes("relational-core", condition=c)] for c in ("preserved", "item-matched")
    )
    return zip(*worlds, strict=True)


def undirected(facts):
    return [
        (f.id, f.predicate, f.time, {(f.subject, f.subject_kind), (f.object, f.object_kind)}) for f in facts
    ]


def answers(world, facts):
    return Knowledge(world.brief.rules, facts).answers(world.brief.asks, world.brief.goal[0])


def surroundings(facts, directed=True):
    """Colour refinement: entities of one colour get the same from any spreading along the cards, however deep."""
    links = [(f.subject, f.predicate, directed, f.object) for f in facts]
    links += [(f.object, f.predicate, False, f.subject) for f in facts]
    colour = dict.fromkeys((link[0] for link in links), 0)
    for _ in facts:
        colour = {
            name: hash(tuple(sorted((p, way, colour[other]) for own, p, way, other in links if own == name)))
            for name in colour
        }
    return colour


def test_twins_show_the_same_but_for_the_direction_of_three_cards():
    for kept, twin in twins():
        (turn,), (same_turn,) = kept.turns, twin.turns
        assert undirected(kept.start) == undirected(twin.start)
        assert (kept.brief, turn.block) == (twin.brief, same_turn.block)
        assert (turn.question.options, turn.question.answer) == (
            same_turn.question.options,
            same_turn.question.answer,
        )
        turned = set(kept.start) - set(twin.start)
        assert len(turned) == 3
        assert {*kept.brief.goal, *turn.question.options}.isdisjoint(name for f in turned for name in f[2:4])
        roles = [Counter((f[n], n) for f in world.start for n in (2, 3)) for world in (kept, twin)]
        mentions = Counter(name for f in kept.start for name in f[2:4])
        assert all(
            roles[0][name, n] == roles[1][name, n] for name in mentions if mentions[name] > 1 for n in (2, 3)
        )


def test_only_the_preserved_twin_proves_anything_and_only_roles_single_out_its_answer():
    for kept, twin in twins():
        question = kept.turns[-1].question
        assert [name for name, _ in answers(kept, kept.shown(9))] == [question.answer]
        assert not answers(twin, twin.shown(9))
        for directed, distinct in ((False, 1), (True, 2)):
            colour = surroundings(kept.start, directed)
            assert len({colour[option] for option in question.options}) == distinct


@pytest.mark.parametrize("tables", [EVERY_TEMPLATE, PEOPLES_SLOTS], ids=["20 slots", "12 slots"])
def test_just_one_candidate_completes_a_proof_and_each_of_its_five_cards_is_needed(tables):
    for episode in episodes("synergy", tables, removed="none"):
        world, (turn,) = episode.world, episode.world.turns
        completing = [fact.id for fact in turn.block if answers(world, [*world.start, fact])]
        assert completing == [world.candidates[episode.labels["target"]]]
        assert len(set(turn.question.proof)) == 5
        assert not any(answers(world, set(world.shown(1)) - {fact}) for fact in turn.question.proof)


def test_nothing_that_spreads_along_cards_tells_the_candidates_of_a_meeting_apart():
    for episode in episodes("synergy", condition="meeting", removed="none"):
        colour = surroundings(list(episode.world.shown(1)))
        assert len({colour[fact.object] for fact in episode.world.turns[0].block}) == 1


def test_with_twenty_slots_the_rival_routes_of_a_doubled_item_have_the_fans_of_the_proof():
    for episode in episodes("synergy", condition="doubled"):
        fans = Counter((fact.subject, fact.predicate) for fact in episode.world.start)
        (turn,), cards = episode.world.turns, episode.world.start
        ends = {fact.object: fact for fact in cards if fact.subject in turn.question.options}
        routes = [(fact, ends[fact.object]) for fact in cards if fact not in ends.values()]
        counts = Counter((first.subject, last.subject) for first, last in routes)
        paired = [route for route in routes if counts[route[0].subject, route[1].subject] == 2]
        assert [fans[fact.subject, fact.predicate] for route in paired for fact in route] == [2] * 8


def test_the_routes_of_a_doubled_item_are_those_of_its_mirror_image_with_right_and_wrong_exchanged():
    def branches(episode, right):
        world = episode.world
        target = world.candidates[episode.labels["target"]]
        forks = {fact.object for fact in world.turns[0].block if (fact.id == target) == right}
        return Counter(fact.predicate for fact in world.start if fact.subject in forks)

    items = (episodes("synergy", PEOPLES_SLOTS, condition="doubled", cue_b=b) for b in (0, 1))
    for one, mirror in zip(*items, strict=True):
        assert (
            branches(one, True) == branches(mirror, False) != branches(one, False) == branches(mirror, True)
        )
        assert sorted(branches(one, True).values()) == [1, 2]


@pytest.mark.parametrize(("removed", "other"), [("a", "cue_b"), ("b", "cue_a")])
def test_one_branch_says_nothing_of_the_target(removed, other):
    targets = {}
    for episode in episodes("synergy", removed=removed, **{other: 1}):
        targets.setdefault((episode.world.start, episode.world.turns[0].block), []).append(
            episode.labels["target"]
        )
    assert [sorted(each) for each in targets.values()] == [[0, 1, 2]] * len(TEMPLATES)


@pytest.mark.parametrize(
    ("name", "schedule"), [("relational-core", "ce70dede8772c802"), ("synergy", "6d70d08cc398af44")]
)
def test_a_file_of_the_first_release_keeps_its_schedule(name, schedule):
    assert make_schedule(on_chains(name, seeds=4), 1).hash == schedule


@pytest.mark.parametrize(
    ("name", "tables", "cure"),
    [
        ("relational-core", {"world": {"depth": 4}}, "world.depth = 3"),
        ("relational-core", {"harness": {"capacity": 4}}, "at least 8"),
        ("synergy", {"synergy": {"items": ["meeting", "parity"]}}, "List it alone"),
        ("synergy", {"world": {"options": 2}}, "at least 3 options"),
        ("synergy", {"harness": {"capacity": 8}, "design": {"overlaps": [0.875]}}, "at least 12 slots"),
    ],
)
def test_a_world_too_small_for_the_structure_is_refused(name, tables, cure):
    with pytest.raises(StateSpanError, match=cure):
        protocol(name, **tables)


@pytest.mark.parametrize("name", ["relational-core", "synergy"])
def test_every_word_has_a_text_and_every_kind_an_icon(name):
    texts = read_wording("workspace").texts
    for brief in {episode.world.brief for episode in episodes(name)}:
        assert all(f"word_{word}" in texts for word in (*brief.chain, *brief.kinds, brief.asks))
        assert set(brief.kinds) <= set(ICONS)


def test_instructions_that_explain_chains_are_refused_where_proofs_branch():
    example = practice_episode(protocol("synergy-people"), 1, 0)
    with pytest.raises(StateSpanError, match="proofs branch"):
        illustration("chain", example, (800, 600), read_wording("workspace"), "12345678", {})


def first_step(world):
    return Step(world.brief, 1, world.start, world.turns[0].block, 20, 19)


def test_a_model_is_given_the_whole_converging_rule():
    world = next(e.world for e in episodes("synergy") if e.world.template == "vault")
    premises = ["fits(?A, ?B)", "takes(?B, ?C)", "carries(?E, ?C)", "serves(?B, ?D)", "governs(?E, ?D)"]
    prompt = WorkspacePrompts(protocol("synergy", llm={"paraphrase": 1}), 1).prompt(first_step(world))
    assert f"retrieves(?E, ?A) if {' and '.join(premises)}" in prompt.user


def test_a_converging_conclusion_is_derived_only_for_the_answer():
    world = episodes("synergy", removed="none")[0].world
    question, brief = world.turns[0].question, world.brief
    triples = list(product([brief.asks], question.options, brief.goal))
    (derived,) = Evaluator(world).derive(first_step(world), triples).values()
    assert (derived.subject, derived.subject_kind, derived.object_kind) == (
        question.answer,
        "person",
        brief.kinds[0],
    )
