"""The measures, on a transition worked out by hand."""

from statespan.experiment.workspace.evaluator import Evaluator
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Answer
from statespan.stimuli.workspace.world import Question, Turn, World

VAULT, OLD_KEY, OLD_CARRIER, FILLER = START = (
    Fact("vault", "contains", "V2", "S4", 0),
    Fact("old-key", "opens", "K7", "V2", 0),
    Fact("old-carrier", "carries", "Navo", "K7", 0),
    Fact("filler", "sees", "Navo", "V2", 0),
)
KEY, CARRIER, NOISE = BLOCK = (
    Fact("key", "opens", "K3", "V2", 1),
    Fact("carrier", "carries", "Teral", "K3", 1),
    Fact("noise", "faces", "K3", "S4", 1),
)
QUESTION = Question("S4", ("Navo", "Teral"), "Teral", (VAULT, KEY, CARRIER))
TURN = Turn(1, BLOCK, (QUESTION.proof,), QUESTION)


def judge(after, choice, cited):
    evaluator = Evaluator(World("vault", None, START, 0, (TURN,), (), {"old-key": 1}))
    evaluator.note_held(START)
    return evaluator.transition(START, TURN, after), evaluator.answer(
        QUESTION, 1, after, Answer(choice, cited)
    )


def test_keeping_too_much_blocks_admission_and_perseverates():
    step, answer = judge((VAULT, OLD_KEY, OLD_CARRIER, CARRIER), "Navo", ["vault", "old-key", "old-carrier"])
    assert step == {
        **{"keep": 3, "realised_overlap": 0.75, "entity_overlap": 0.6667, "n_inherited": 1, "n_new": 2},
        **{"coverage": 0.6667, "obsolete_occupancy": 0.25, "distractor_occupancy": 0.25},
        **{"relational_integrity": 0.3333, "update_efficiency": 1, "core_retention": 1},
        **{"fragmentation": 0, "perseveration": 1, "blocked": 1, "roles": "codc", "missing": "key"},
    }
    assert (answer["error_type"], answer["perseveration_error"], answer["fragmentation_error"]) == (
        "blocked",
        1,
        0,
    )


def test_dropping_the_core_fragments():
    step, answer = judge((FILLER, KEY, CARRIER, NOISE), "Teral", ["key", "carrier"])
    assert [step[name] for name in ("core_retention", "fragmentation", "relational_integrity")] == [0, 1, 0]
    assert (answer["error_type"], answer["guessed"], answer["supported"]) == ("fragmentation", 1, 0)


def test_a_stale_citation_beside_a_whole_proof_is_perseveration():
    held = (VAULT, OLD_KEY, KEY, CARRIER)
    assert judge(held, "Navo", ["vault", "old-key"])[1]["error_type"] == "perseveration"
    assert judge(held, "Teral", ["vault", "key", "carrier"])[1]["proof_valid"] == 1
