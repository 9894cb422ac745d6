"""The designs whose proofs have a structure of their own: role twins (H3) and branches that meet (H6)."""

from itertools import product

from statespan.protocols.workspace.settings import WorkspaceSettings

ROLES = "roles"  # the matching of role twins
MEETING, DOUBLED = "meeting", "doubled"  # the items with a converging proof, and their controls
TWIN_DEPTH, TWIN_SLOTS = 3, 8
MEETING_DEPTH, MEETING_SLOTS, MEETING_CANDIDATES = 5, 12, 3
EQUAL_FAN_SLOTS = 20  # from which a doubled item's two forks and two options have equally many routes


def has_twins(protocol: WorkspaceSettings) -> bool:
    """Tell whether H3's control workspace differs from the preserved one in roles alone."""
    return protocol.relational_core is not None and ROLES in protocol.relational_core.matching


def converges(protocol: WorkspaceSettings) -> bool:
    """Tell whether the proofs have two branches that must meet."""
    return protocol.synergy is not None and MEETING in protocol.synergy.items


def meeting_conditions(removals: tuple[str, ...]) -> list[dict[str, object]]:
    """Return the labels of each version of a world whose branches must meet."""
    values = range(MEETING_CANDIDATES)
    versions = [*product([MEETING], removals, values, values), *product([DOUBLED], ["none"], values, (0, 1))]
    return [
        {"condition": item, "removed": removed, "cue_a": a, "cue_b": b, "cue_c": 0}
        for item, removed, a, b in versions
    ]


def practice_condition(protocol: WorkspaceSettings, number: int) -> dict[str, object] | None:
    """Return the labels of a version that holds its proof, or None where plain chains are the practice."""
    if has_twins(protocol):
        return {"condition": "preserved", "matching": ROLES}
    if converges(protocol):
        whole = meeting_conditions(("none",))
        return whole[number * 7 % len(whole)]  # a stride at which both kinds of item come soon
    return None


def structure_obstacle(protocol: WorkspaceSettings) -> str | None:
    """Return why these worlds cannot be made, with the cure."""
    world, capacity = protocol.world, protocol.harness.capacity
    if has_twins(protocol) and (world.depth != TWIN_DEPTH or capacity < TWIN_SLOTS):
        return f"role twins need world.depth = {TWIN_DEPTH} and a harness.capacity of at least {TWIN_SLOTS}."
    if not protocol.synergy or not converges(protocol):
        return None
    if len(protocol.synergy.items) > 1:
        return "`meeting` has three candidates, and the other items two. List it alone in synergy.items."
    if (
        (world.depth, world.transitions, world.block) != (MEETING_DEPTH, 1, MEETING_CANDIDATES)
        or world.options < MEETING_CANDIDATES
        or capacity < MEETING_SLOTS
        or list(map(protocol.slots, protocol.design.overlaps)) != [capacity - 1]
    ):
        return (
            "`meeting` admits one of three candidates. It needs world.depth = 5, transitions = 1, block = 3, at "
            "least 3 options, at least 12 slots, and one overlap, which frees one slot (0.917 of 12)."
        )
    return None
