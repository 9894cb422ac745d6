"""Worlds whose first workspace the harness builds: matched pairs, ablated branches and synergy items."""

from collections.abc import Sequence
from dataclasses import replace

from statespan.protocols.workspace.structures import DOUBLED, MEETING, ROLES
from statespan.stimuli.draws import pick, sample
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.meetings import meeting_world
from statespan.stimuli.workspace.streams import standing_world
from statespan.stimuli.workspace.templates import FILLER_PREDICATES, filler_like
from statespan.stimuli.workspace.twins import OLDEST_AGE, twin_world
from statespan.stimuli.workspace.world import Chain, Rejected, Turn, World

REWIRINGS = 200


def matched_world(builder: Builder, condition: str, matching: str) -> World:
    """One workspace holds the proof. Its twin has the same entities in true relations that prove nothing."""
    if matching == ROLES:
        return twin_world(builder, condition == "preserved")
    recipe, rng = builder.recipe, builder.rng
    times = rng.integers(OLDEST_AGE + 1, size=recipe.capacity).tolist()
    chain, other = (builder.new_chain(times[: recipe.depth]) for _ in range(2))
    builder.begin(OLDEST_AGE, [chain])
    spare = recipe.capacity - 2 * recipe.depth
    extras = [builder.entity(builder.kinds[end]) for end in (-1, 1) for _ in range(spare)]
    fillers = [pick(rng, FILLER_PREDICATES) for _ in times[recipe.depth :]]
    goal = chain[0].object
    shared = (fillers, times[recipe.depth :])
    preserved = [*chain, *_wire(builder, goal, _ends(other) + extras, *shared)]
    if matching == "frequency":
        matched = [*other, *_wire(builder, goal, _ends(chain) + extras, *shared)]
    else:
        ends = _ends(preserved)
        if matching == "age":
            entities = list(dict.fromkeys(ends))
            ends = entities + [pick(rng, entities) for _ in ends[len(entities) :]]
        stand_ins = [filler_like(fact.predicate)[0] for fact in chain]
        matched = _wire(builder, goal, ends, stand_ins + fillers, times)
    turns = []
    for time in range(OLDEST_AGE + 1, OLDEST_AGE + recipe.transitions + 1):
        turns.append(Turn(time, builder.block(time, [0]), (chain,)))
    builder.lures += [other[-1].subject, *extras[:spare]]
    turns[-1] = replace(turns[-1], question=builder.question(turns[-1].time))
    start = preserved if condition == "preserved" else matched
    return builder.world([goal], [start[slot] for slot in rng.permutation(len(start))], OLDEST_AGE, turns)


def _ends(facts: Sequence[Fact]) -> list[str]:
    return [entity for fact in facts for entity in (fact.subject, fact.object)]


def _wire(
    builder: Builder, goal: str, ends: list[str], predicates: Sequence[str], times: Sequence[int]
) -> list[Fact]:
    """Pair `ends` at random, which keeps each entity's degree. No card ties the goal to a possible answer."""
    for _ in range(REWIRINGS):
        shuffled = sample(builder.rng, ends)
        triples = list(zip(predicates, shuffled[::2], shuffled[1::2], strict=True))
        keys = {(predicate, object_) for predicate, _, object_ in triples}
        partners = {builder.kind_of[a if b == goal else b] for _, a, b in triples if goal in (a, b)}
        unused = len(keys) == len(triples) and keys.isdisjoint(builder.holding)
        if unused and builder.kinds[-1] not in partners and all(a != b for _, a, b in triples):
            return [builder.fact(*triple, time) for triple, time in zip(triples, times, strict=True)]
    raise Rejected("the entities cannot be related in a second way")


def ablated_world(builder: Builder, condition: str, lag: int) -> World:
    """Start a world anew where a fact of its final proof is `lag` transitions old."""
    whole = standing_world(builder)
    last = whole.turns[-1]
    assert last.question
    old_enough = [fact for fact in last.question.proof if fact.time + lag < last.time]
    # Under a hidden question, the ages of the cards must not tell which chain will be asked about.
    possible = last.chains if builder.recipe.hidden_question else [last.question.proof]
    if not all(any(fact.time + lag < last.time for fact in chain) for chain in possible):
        raise Rejected("no fact of the proof lives as long as the lag")
    target = pick(builder.rng, old_enough)
    time = target.time + lag
    held = _ideal_workspace(builder, whole, time)
    control = min(held[builder.recipe.chains * builder.recipe.depth :], key=lambda f: _length_gap(f, target))
    removed = {"critical": target, "noncritical": control}.get(condition)
    entities = builder.entity(target.subject_kind), builder.entity(target.object_kind)
    substitute = builder.fact(filler_like(target.predicate)[0], *entities, (removed or target).time)
    start = [substitute if fact == removed else fact for fact in sample(builder.rng, held)]
    labels = {"critical_id": target.id, "noncritical_id": control.id, "substitute_id": substitute.id}
    return builder.world(whole.brief.goal, start, time, whole.turns[time:], labels=labels)


def _ideal_workspace(builder: Builder, world: World, time: int) -> list[Fact]:
    """Return the critical facts, and after them the latest distractors that still hold."""
    if time:
        critical = [fact for chain in world.turns[time - 1].chains for fact in chain]
    else:
        critical = [fact for fact in world.start if fact.predicate in world.brief.chain]
    true = [fact for fact in world.shown(time) if world.superseded_at.get(fact.id, time + 1) > time]
    return [*critical, *(fact for fact in true[::-1] if fact not in critical)][: builder.recipe.capacity]


def _length_gap(fact: Fact, other: Fact) -> int:
    return abs(len(str(fact)) - len(str(other)))


def synergy_world(builder: Builder, item: str, cues: tuple[int, int, int], removed: str) -> World:
    """Three cues route the goal to one of two candidates: the one numbered a xor b xor c."""
    if item in (MEETING, DOUBLED):
        return meeting_world(builder, item, cues, removed)
    (a, b, c), (first, second, third, last) = cues, (link.predicate for link in builder.links)
    goal = builder.entity(builder.kinds[0])
    w, x, y, z = ([builder.entity(kind) for _ in range(2)] for kind in builder.kinds[1:])
    groups = {
        "a": [builder.fact(first, w[a], goal, 0)],
        "b": [builder.fact(second, x[i ^ b], w[i], 0) for i in (0, 1)],
        "c": [builder.fact(third, y[i ^ c], x[i], 0) for i in (0, 1)],
    }
    if (
        item == "reversal"
    ):  # closes a ring, so that the other value of b is the same pairs the other way round
        groups["b"] += [builder.fact(second, w[i], x[1 ^ i ^ b], 0) for i in (0, 1)]
    candidates = [builder.fact(last, z[i], y[i], 1) for i in (0, 1)]
    chain: Chain = (groups["a"][0], groups["b"][a], groups["c"][a ^ b], candidates[a ^ b ^ c])
    slots = [(cue, fact) for cue, facts in groups.items() for fact in facts]
    fillers = [builder.filler(0) for _ in range(builder.recipe.capacity)]
    gone = set() if removed == "none" else set(removed)
    start = [filler if cue in gone else fact for (cue, fact), filler in zip(slots, fillers, strict=False)]
    builder.chains, builder.lures = [chain], z
    question = replace(builder.question(1), options=_options(builder, z))
    turn = Turn(1, tuple(sample(builder.rng, candidates)), (chain,), question)
    return builder.world(
        [goal],
        sample(builder.rng, start + fillers[len(start) :]),
        0,
        [turn],
        labels={"target": a ^ b ^ c},
        candidates=tuple(fact.id for fact in candidates),
    )


def _options(builder: Builder, candidates: list[str]) -> tuple[str, ...]:
    """Return options whose order is the same whichever is right."""
    lures = [builder.entity(builder.kinds[-1]) for _ in range(builder.recipe.n_options - len(candidates))]
    return tuple(sample(builder.rng, candidates + lures))
