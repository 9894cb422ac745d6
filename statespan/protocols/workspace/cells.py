"""The conditions that a workspace protocol asks for, and whether they can be played."""

from dataclasses import dataclass, field, replace
from itertools import product

from statespan.errors import suggest
from statespan.protocols.workspace.settings import WorkspaceSettings
from statespan.protocols.workspace.structures import converges, meeting_conditions, structure_obstacle

MAX_EPISODES, MAX_TRANSITIONS = 20_000, 200_000
DEVELOPMENT_SEEDS = range(1000)
PRINCIPAL_REGIMES = ("stable", "hybrid", "volatile")
STILL = "still"  # the regime of the experiments in which no critical fact changes
SYNERGY_DEPTH, SYNERGY_SLOTS = 4, 8


@dataclass(frozen=True)
class Recipe:
    """All that decides the worlds of one regime."""

    templates: tuple[str, ...]
    depth: int
    chains: int
    capacity: int
    transitions: int
    block: int
    links: int  # facts of a block that are on a chain, the goal's or a decoy
    n_options: int
    replaced: tuple[int, ...] = (0,)
    period: int | None = None
    invalidation: float | None = None
    horizon: int | None = None
    query_every: int | None = None
    hidden_question: bool = False

    @property
    def volatility(self) -> float:
        """The share of the critical facts that a transition replaces, on average."""
        if self.invalidation is not None:
            return self.invalidation
        return round(sum(self.replaced) / len(self.replaced) / (self.chains * self.depth), 4)


@dataclass(frozen=True)
class Cell:
    policy: str = "fixed"  # how the next workspace is made
    overlap: float | None = None
    labels: dict[str, object] = field(default_factory=dict)  # columns that name the condition


def recipes(protocol: WorkspaceSettings) -> dict[str, Recipe]:
    """Return each regime's recipe."""
    base = _recipe(protocol, None, None)
    if protocol.horizon:
        grid = product(protocol.horizon.horizons, protocol.horizon.volatilities)
        return {f"h{h}-v{v:g}": replace(base, chains=1, horizon=h, invalidation=v) for h, v in grid}
    if protocol.volatility:
        return {f"revise-{n}": replace(base, replaced=(n,)) for n in protocol.volatility.revised}
    if protocol.relational_core or protocol.synergy:
        return {STILL: replace(base, chains=1)}
    found = {}
    for name in protocol.design.regimes or PRINCIPAL_REGIMES:
        regime = protocol.known_regimes[name]
        found[name] = replace(
            _recipe(protocol, regime.block, regime.distractor_density),
            replaced=regime.replaced or (0,),
            period=regime.period,
            invalidation=regime.invalidation,
            query_every=protocol.adaptive.query_every if protocol.adaptive else None,
        )
    return found


def _recipe(protocol: WorkspaceSettings, block: int | None, density: float | None) -> Recipe:
    world, capacity = protocol.world, protocol.harness.capacity
    block = block or world.block
    links = block - round(block * (world.distractor_density if density is None else density))
    most_admitted = capacity - (0 if protocol.controls else protocol.slots(min(protocol.design.overlaps)))
    padded = max(block, most_admitted)
    recipe = Recipe(
        world.templates, world.depth, world.chains, capacity, world.transitions, padded, links, world.options
    )
    return replace(recipe, hidden_question=world.hidden_question)


def families(protocol: WorkspaceSettings) -> list[list[Cell]]:
    """Return the conditions of each regime. Those in one family are twins: versions of one world."""

    def at_each_overlap(**labels: object) -> list[Cell]:
        return [Cell("fixed", overlap, labels) for overlap in protocol.design.overlaps]

    def twins(conditions: tuple[str, ...], **labels: object) -> list[Cell]:
        return [cell for name in conditions for cell in at_each_overlap(condition=name, **labels)]

    if protocol.relational_core:
        return [twins(("preserved", "item-matched"), matching=m) for m in protocol.relational_core.matching]
    if ablation := protocol.ablation:
        branches = [twins(("baseline", "critical", "noncritical"), lag=lag) for lag in ablation.lags]
        return list(map(_in_both_memories, branches)) if ablation.summary else branches
    if protocol.interruption:
        return [twins(protocol.interruption.conditions)]
    if protocol.synergy and converges(protocol):
        return [[at_each_overlap(**labels)[0] for labels in meeting_conditions(protocol.synergy.removals)]]
    if protocol.synergy:
        cues = list(product(protocol.synergy.removals, (0, 1), (0, 1), (0, 1)))
        return [
            [twins((item,), removed=r, cue_a=a, cue_b=b, cue_c=c)[0] for r, a, b, c in cues]
            for item in protocol.synergy.items
        ]
    if adaptive := protocol.adaptive:
        best = protocol.slots(adaptive.best_fixed)
        fixed = [
            Cell("fixed", overlap, {"condition": "fixed", "best_fixed": int(protocol.slots(overlap) == best)})
            for overlap in (protocol.design.overlaps if adaptive.fixed == "all" else [adaptive.best_fixed])
        ]
        return [[c for p in adaptive.policies for c in (fixed if p == "fixed" else [_unbounded(p)])]]
    if controls := protocol.controls:
        with_quota = {"workspace": twins(("workspace",))}
        if controls.summary == "matched":
            with_quota["summary"] = [replace(cell, policy="summary") for cell in twins(("summary",))]
        return [[cell for name in controls.conditions for cell in with_quota.get(name, [_unbounded(name)])]]
    return [at_each_overlap()]


def _in_both_memories(cells: list[Cell]) -> list[Cell]:
    return [
        Cell(policy, cell.overlap, cell.labels | {"memory": memory})
        for memory, policy in (("workspace", "fixed"), ("summary", "summary"))
        for cell in cells
    ]


def _unbounded(condition: str) -> Cell:
    carries_nothing = condition in ("no-carryover", "retrieval")
    return Cell(condition, 0.0 if carries_nothing else None, {"condition": condition})


def count_episodes(protocol: WorkspaceSettings) -> int:
    """Return the episodes in a visit."""
    design = protocol.design
    cells = sum(len(family) if design.twins == "all" else 1 for family in families(protocol))
    return cells * len(recipes(protocol)) * design.seeds * design.samples


def check_playable(protocol: WorkspaceSettings) -> None:
    """Raise a ValueError that names the cure, unless every world and condition can be made."""
    _check_regime_names(protocol)
    _check_overlaps(protocol)
    if obstacle := structure_obstacle(protocol) or _experiment_obstacle(protocol):
        raise ValueError(obstacle)
    regimes, design = recipes(protocol), protocol.design
    for name, recipe in regimes.items():
        if obstacle := _recipe_obstacle(recipe):
            raise ValueError(f"no world of the regime '{name}' can be made: {obstacle}")
    episodes = count_episodes(protocol)
    length = protocol.world.transitions + (protocol.interruption.length + 1 if protocol.interruption else 0)
    if episodes > MAX_EPISODES or episodes * length > MAX_TRANSITIONS:
        raise ValueError(
            f"this makes {episodes:,} episodes and {episodes * length:,} transitions, and the limits are "
            f"{MAX_EPISODES:,} and {MAX_TRANSITIONS:,}. Lower design.seeds or design.samples."
        )
    if design.runs > episodes:
        raise ValueError(f"there are only {episodes} episodes for {design.runs} runs. Lower design.runs.")


def _check_regime_names(protocol: WorkspaceSettings) -> None:
    listed = protocol.design.regimes
    if protocol.horizon or protocol.volatility or protocol.relational_core or protocol.synergy:
        if listed or protocol.regimes:
            raise ValueError(f"the {protocol.experiment} experiment makes its own regimes. Remove yours.")
        return
    for name in listed or ():
        if name not in protocol.known_regimes:
            raise ValueError(f"there is no regime '{name}'. {suggest(name, protocol.known_regimes)}")
    for name in protocol.regimes:
        if name not in (listed or PRINCIPAL_REGIMES):
            raise ValueError(f"the regime '{name}' is defined but never played. Add it to design.regimes.")


def _check_overlaps(protocol: WorkspaceSettings) -> None:
    capacity, overlaps = protocol.harness.capacity, protocol.design.overlaps
    for overlap in (*overlaps, *([protocol.adaptive.best_fixed] if protocol.adaptive else ())):
        # The tolerance lets 0.33 and 0.67 stand for thirds.
        if abs(protocol.slots(overlap) / capacity - overlap) > 0.0051:
            possible = ", ".join(f"{kept / capacity:.3g}" for kept in range(capacity + 1))
            raise ValueError(
                f"an overlap of {overlap:g} would keep {overlap * capacity:g} of {capacity} slots. "
                f"Change harness.capacity, or use: {possible}"
            )
    if len(set(map(protocol.slots, overlaps))) < len(overlaps):
        raise ValueError("two of design.overlaps keep the same number of slots. Remove one.")


def _recipe_obstacle(recipe: Recipe) -> str | None:
    critical = recipe.chains * recipe.depth
    if critical > recipe.capacity:
        return (
            f"its {critical} critical facts do not fit in {recipe.capacity} slots. "
            "Lower world.chains or world.depth, or raise harness.capacity."
        )
    if recipe.horizon:
        if recipe.horizon >= recipe.transitions:
            return f"a job would outlast the episode. Raise world.transitions to {recipe.horizon + 1}."
        most_new = recipe.depth + (recipe.horizon * (recipe.depth - 1) if recipe.invalidation else 0)
    elif max(recipe.replaced) >= critical or recipe.invalidation == 1:
        return (
            f"it replaces all of the {critical} critical facts, so no answer would need memory. "
            "Replace fewer under [regimes], or raise world.chains or world.depth."
        )
    else:
        most_new = critical if recipe.invalidation else max(recipe.replaced)
    if most_new > recipe.block:
        return f"up to {most_new} critical facts arrive at once. Raise world.block to {most_new}."
    return None


def _experiment_obstacle(protocol: WorkspaceSettings) -> str | None:
    world, design, capacity = protocol.world, protocol.design, protocol.harness.capacity
    if protocol.volatility and max(protocol.volatility.revised) > world.chains:
        return f"only {world.chains} chains can be revised. Lower volatility.revised, or raise world.chains."
    if protocol.relational_core and capacity < 2 * world.depth:
        return "[relational_core] needs slots for two chains. Raise harness.capacity or lower world.depth."
    if protocol.ablation and max(protocol.ablation.lags) >= world.transitions:
        return "a branch needs a future. Keep ablation.lags below world.transitions."
    if protocol.ablation and capacity <= world.chains * world.depth:
        return "[ablation] needs a slot for a distractor. Raise harness.capacity."
    if protocol.interruption and protocol.interruption.after >= world.transitions:
        return "nothing would follow the return. Keep interruption.after below world.transitions."
    spells = any(protocol.known_regimes[name].spell for name in design.regimes or ())
    if spells and (protocol.ablation or protocol.interruption):
        return f"[{protocol.experiment}] has no spells. Use regimes without `spell`."
    if (
        protocol.synergy
        and not converges(protocol)
        and (
            (world.depth, world.transitions, world.block) != (SYNERGY_DEPTH, 1, 2)
            or capacity < SYNERGY_SLOTS
            or list(map(protocol.slots, design.overlaps)) != [capacity - 1]
        )
    ):
        return (
            "[synergy] admits one of two candidates after three cues. It needs world.depth = 4, "
            "transitions = 1, block = 2, at least 8 slots, and one overlap, which frees one slot (0.875 of 8)."
        )
    if adaptive := protocol.adaptive:
        if "yoked" in adaptive.policies and ("commit" not in adaptive.policies or design.twins == "one"):
            return '`yoked` replays the quotas of `commit` in the same world. List both, with twins = "all".'
        if protocol.slots(adaptive.best_fixed) not in map(protocol.slots, design.overlaps):
            return "adaptive.best_fixed must be one of design.overlaps."
    return None
