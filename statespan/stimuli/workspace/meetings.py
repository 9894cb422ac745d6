"""Converging proofs: two branches leave one entity, the fork, and must meet in the answer.

Three candidate cards each tie the goal to a fork. The held cards make routes of two cards, each of which leads
from a fork to an option by one of the rule's two branches, here A and B.

In a `meeting` item each fork and each option has one route of either branch, and only one fork's routes end in the
same option. Seen from any card, every fork has the same surroundings to any distance, unless one notices that two
routes have reached the same entity. So whatever spreads along cards ties them.

That leaves counting the routes from one fork to one option, which a `doubled` item defeats:

    right fork    A and B to the answer    B to a rival
    wrong fork    A and A to the rival     B to the answer

The third fork has no route. In half the items A and B change places, so that whatever a branch is worth, a sum of
routes favours the wrong fork as often as the right one. Both forks and both options have either branch.

A route that weighs less when its entity has more of that branch still favours the right fork there. Twenty slots hold
four more routes, after which both forks and both options have two of either branch:

    right fork    A to a third option
    wrong fork    B to the third option
    third fork    A to the answer          B to the rival
"""

from dataclasses import replace

from statespan.protocols.workspace.structures import DOUBLED, EQUAL_FAN_SLOTS, MEETING_CANDIDATES
from statespan.stimuli.draws import sample
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.templates import CONVERGING_TEMPLATES, Branch
from statespan.stimuli.workspace.world import Question, Turn, World

N = MEETING_CANDIDATES
Route = tuple[int, int, int]  # the numbers of its branch, its fork and its option


def _routes(item: str, a: int, b: int, capacity: int) -> tuple[list[Route], int]:
    """Return an item's routes, and the option in which both branches of fork a + b meet."""
    if item == DOUBLED:
        right, wrong, twice, other = (a + b) % N, (a + 2 * b + 1) % N, b, 1 - b
        of_right = [(twice, right, right), (other, right, right), (other, right, wrong)]
        routes = [*of_right, (twice, wrong, wrong), (twice, wrong, wrong), (other, wrong, right)]
        if capacity >= EQUAL_FAN_SLOTS:
            (third,) = set(range(N)) - {right, wrong}
            routes += [
                (twice, right, third),
                (other, wrong, third),
                (twice, third, right),
                (other, third, wrong),
            ]
        return routes, right
    first = [(0, (end - a) % N, end) for end in range(N)]
    return first + [(1, (-end - b) % N, end) for end in range(N)], (b - a) % N


def meeting_world(builder: Builder, item: str, cues: tuple[int, int, int], removed: str) -> World:
    """Cues a and b are the cards that begin the two branches, and c those that end them.

    The right candidate is number a + b, modulo 3.
    """
    template, (a, b, _) = CONVERGING_TEMPLATES[builder.template], cues
    recipe, rng, target = builder.recipe, builder.rng, (a + b) % N
    goal = builder.entity(template.goal_kind)
    forks = [builder.entity(template.fork_kind) for _ in range(N)]
    options = [builder.entity(template.answer_kind) for _ in range(recipe.n_options)]
    candidates = [builder.fact(template.reaches, goal, fork, 1) for fork in forks]
    routes, answer = _routes(item, a, b, recipe.capacity)
    cards = [
        _cards(builder, template.branches[side], forks[fork], options[end]) for side, fork, end in routes
    ]
    proof = (candidates[target], *(f for side in (0, 1) for f in cards[routes.index((side, target, answer))]))
    slots = [("ab"[side], first) for (side, _, _), (first, _) in zip(routes, cards, strict=True)]
    slots += [("c", last) for _, last in cards]
    fillers = [builder.filler(0) for _ in range(recipe.capacity)]
    gone = set() if removed == "none" else set(removed)
    start = [filler if cue in gone else fact for (cue, fact), filler in zip(slots, fillers, strict=False)]
    question = Question(goal, tuple(sample(rng, options)), options[answer], proof)
    turn = Turn(1, tuple(sample(rng, candidates)), (proof,), question, anchors=(goal,))
    start = sample(rng, start + fillers[len(start) :])
    world = builder.world([goal], start, 0, [turn], {"target": target}, tuple(f.id for f in candidates))
    return replace(world, brief=template.brief(goal))


def _cards(builder: Builder, branch: Branch, fork: str, option: str) -> tuple[Fact, Fact]:
    middle = builder.entity(branch.kind)
    first = builder.fact(branch.from_fork, fork, middle, 0)
    return first, builder.fact(branch.from_answer, option, middle, 0)
