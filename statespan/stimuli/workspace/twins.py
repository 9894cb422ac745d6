"""Role twins: two workspaces of the same cards, of which three are turned round in one.

With arrows from subject to object for the middle link, and the goal's own link attached to `hub`:

    preserved    tail → near → hub → loose        twin    tail ← near ← hub ← loose
    both         hub → lure → end                 both    the answer holds `near`, and a rival holds `lure`

Without its arrows the workspace is one and the same, and it treats the answer and the rival alike. A whole path
is turned, so every entity on two cards or more is subject and object as often as before. No turned card names the
goal or an option.
"""

from dataclasses import replace

from statespan.stimuli.draws import sample
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.templates import TWIN_TEMPLATES
from statespan.stimuli.workspace.world import Turn, World

OLDEST_AGE = 2  # of a fact in the first workspace


def twin_world(builder: Builder, preserved: bool) -> World:
    """Both twins have the same answer. In the control its last link is true, but never shown."""
    builder.adopt(TWIN_TEMPLATES[builder.template])
    recipe, rng = builder.recipe, builder.rng
    first, middle, last = (link.predicate for link in builder.links)
    goal = builder.entity(builder.kinds[0])
    tail, near, hub, loose, lure, end = (builder.entity(builder.kinds[1]) for _ in range(6))
    answer, rival = (builder.entity(builder.kinds[-1]) for _ in range(2))
    path = [(tail, near), (near, hub), (hub, loose)]
    triples = [
        (first, hub, goal),
        *((middle, *(pair if preserved else pair[::-1])) for pair in path),
        (middle, hub, lure),
        (middle, lure, end),
        (last, answer, near),
        (last, rival, lure),
        (last, answer, loose),
    ]
    *cards, unseen = (builder.fact(*triple, int(rng.integers(OLDEST_AGE + 1))) for triple in triples)
    to_hub, _, by_near, by_loose, _, _, to_answer, to_rival = cards
    proof = (to_hub, by_near, to_answer) if preserved else (to_hub, by_loose, unseen)
    # The blocks' fillers and the options draw on the answer and the rival alike, and alike in both twins.
    builder.begin(OLDEST_AGE, [(to_hub, to_answer), (to_hub, to_rival)])
    cards += [builder.filler(OLDEST_AGE) for _ in range(recipe.capacity - len(cards))]
    times = range(OLDEST_AGE + 1, OLDEST_AGE + recipe.transitions + 1)
    turns = [Turn(time, builder.block(time, [0, 0]), (proof,)) for time in times]
    turns[-1] = replace(turns[-1], question=builder.question(turns[-1].time, [proof]))
    return builder.world([goal], sample(rng, cards), OLDEST_AGE, turns)
