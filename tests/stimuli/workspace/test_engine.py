from dataclasses import replace

import pytest

from statespan.stimuli.workspace.engine import Knowledge
from statespan.stimuli.workspace.facts import Atom, Fact, Rule, read_cards, write_cards
from statespan.stimuli.workspace.templates import TEMPLATES, chain_rules
from statespan.stimuli.workspace.world import Rejected, verify
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import protocol

PAPER = [
    Fact("a", "carries", "Navo", "K7", 0),
    Fact("b", "opens", "K7", "V2", 0),
    Fact("c", "contains", "V2", "S4", 0),
]


def answers(rules, facts, predicate, about):
    return {
        (who, frozenset(f.id for f in support))
        for who, support in Knowledge(rules, facts).answers(predicate, about)
    }


def test_the_papers_example_and_its_revision():
    rules = chain_rules(TEMPLATES["vault"].links[:3])
    assert answers(rules, PAPER, "retrieves", "S4") == {("Navo", frozenset("abc"))}
    new_lock = [Fact("d", "opens", "K3", "V2", 1), *PAPER]
    assert answers(rules, new_lock, "retrieves", "S4") == set()
    assert answers(rules, [*new_lock, Fact("e", "carries", "Teral", "K3", 1)], "retrieves", "S4") == {
        ("Teral", frozenset("cde"))
    }


def test_rules_that_no_template_has():
    rules = [
        Rule(Atom("above", "?A", "?B"), (Atom("on", "?A", "?B"),)),
        Rule(Atom("above", "?A", "?C"), (Atom("on", "?B", "?C"), Atom("above", "?A", "?B"))),
        Rule(Atom("crowns", "?A", "tower"), (Atom("on", "?A", "?B"), Atom("is", "red", "?A"))),
    ]
    ring = [Fact("1", "on", "b", "a", 0), Fact("2", "on", "c", "b", 0), Fact("3", "on", "a", "c", 0)]
    assert {who for who, _ in answers(rules, ring, "above", "a")} == {"a", "b", "c"}
    assert answers(rules, [*ring, Fact("4", "is", "red", "c", 0)], "crowns", "tower") == {
        ("c", frozenset("24"))
    }


def test_cards_survive_their_written_form():
    assert read_cards(write_cards(PAPER)) == [fact[:5] for fact in PAPER]


@pytest.fixture(scope="module")
def world():
    return WorkspaceTask(protocol(design={"regimes": ["hybrid"], "seeds": 1}), 0).episodes[0].world


def with_last(world, **changes):
    return replace(world, turns=(*world.turns[:-1], replace(world.turns[-1], **changes)))


def test_a_spoilt_world_is_rejected_for_the_right_reason(world):
    verify(world, 3)
    last = world.turns[-1]
    question, proof = last.question, last.question.proof
    rival = Fact("x", proof[-1].predicate, "Other", proof[-1].object, proof[-1].time)
    spoilt = {
        "appears twice": with_last(world, block=(*last.block, world.start[0]._replace(id="x"))),
        "contradict": with_last(world, block=(*last.block, rival)),
        "false when it is shown": with_last(world, block=(*last.block, rival._replace(time=-1))),
        "not exactly one answer": with_last(
            world, block=(*last.block, Fact("x", world.brief.asks, "Other", question.about, 6))
        ),
        "shortcut": with_last(
            world, block=(*last.block, Fact("x", world.brief.asks, question.answer, question.about, 6))
        ),
        "obsolete facts are mislabelled": replace(world, superseded_at={}),
        "not about a critical chain": with_last(world, question=replace(question, answer="Other")),
        "options": with_last(world, question=replace(question, options=(*question.options, question.answer))),
    }
    for reason, draft in spoilt.items():
        with pytest.raises(Rejected, match=reason):
            verify(draft, 3)
    with pytest.raises(Rejected, match="wrong depth"):
        verify(world, 2)
