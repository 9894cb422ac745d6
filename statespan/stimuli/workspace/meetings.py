"""Converging proofs: two branches leave one entity, the fork, and must meet in the answer.

Three candidate cards each tie the goal to a fork. The held cards give every fork two branches of two cards.

In a `meeting` item each fork has one branch of either kind, and each option ends one of either kind. Only one
fork's branches end in the same option. Seen from any card, every fork has the same surroundings to any distance,
unless one notices that two routes have reached the same entity. So whatever spreads along cards ties them.

That leaves counting the routes from one fork to one option, which a `doubled` item defeats. There every fork's
branches meet, but one wrong fork has the first kind twice and the other the second. Whatever a branch is worth,
the sum for the right fork lies halfway between those of the wrong ones.
"""

from collections.abc import Sequence
from dataclasses import replace

from statespan.protocols.workspace.structures import DOUBLED, MEETING_CANDIDATES
from statespan.stimuli.draws import sample
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.templates import CONVERGING_TEMPLATES, Branch
from statespan.stimuli.workspace.world import Question, Turn, World

PLACES = range(MEETING_CANDIDATES)
Route = tuple[Fact, Fact]  # from the fork to the middle of a branch, and from an option to that middle


def meeting_world(builder: Builder, item: str, cues: tuple[int, int, int], removed: str) -> World:
    """Cues a and b are the cards that begin the two branches, and c those that end them.

    The right candidate is number a + b, modulo 3.
    """
    template, (a, b, _) = CONVERGING_TEMPLATES[builder.template], cues
    recipe, rng, target = builder.recipe, builder.rng, (a + b) % len(PLACES)
    goal = builder.entity(template.goal_kind)
    forks = [builder.entity(template.fork_kind) for _ in PLACES]
    options = [builder.entity(template.answer_kind) for _ in range(recipe.n_options)]
    candidates = [builder.fact(template.reaches, goal, fork, 1) for fork in forks]
    if item == DOUBLED:
        wrong = [place for place in PLACES if place != target]
        kinds = {target: template.branches} | {wrong[n ^ b]: template.branches[n : n + 1] * 2 for n in (0, 1)}
        routes = [
            [_route(builder, kinds[place][side], forks[place], options[place]) for place in PLACES]
            for side in (0, 1)
        ]
    else:
        origins = [forks[(end - a) % 3] for end in PLACES], [forks[(-end - b) % 3] for end in PLACES]
        routes = [
            [_route(builder, branch, own[end], options[end]) for end in PLACES]
            for branch, own in zip(template.branches, origins, strict=True)
        ]
    proof = (candidates[target], *(fact for side in routes for fact in _leaving(side, forks[target])))
    slots = [(cue, route[0]) for cue, side in zip("ab", routes, strict=True) for route in side]
    slots += [("c", route[1]) for side in routes for route in side]
    fillers = [builder.filler(0) for _ in range(recipe.capacity)]
    gone = set() if removed == "none" else set(removed)
    start = [filler if cue in gone else fact for (cue, fact), filler in zip(slots, fillers, strict=False)]
    question = Question(goal, tuple(sample(rng, options)), proof[-1].subject, proof)
    turn = Turn(1, tuple(sample(rng, candidates)), (proof,), question, anchors=(goal,))
    start = sample(rng, start + fillers[len(start) :])
    world = builder.world([goal], start, 0, [turn], {"target": target}, tuple(f.id for f in candidates))
    return replace(world, brief=template.brief(goal))


def _route(builder: Builder, branch: Branch, fork: str, option: str) -> Route:
    middle = builder.entity(branch.kind)
    return builder.fact(branch.from_fork, fork, middle, 0), builder.fact(
        branch.from_answer, option, middle, 0
    )


def _leaving(routes: Sequence[Route], fork: str) -> Route:
    return next(route for route in routes if route[0].subject == fork)
