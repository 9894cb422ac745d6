"""The authoritative state of a micro-world while it is being made."""

import math
from collections.abc import Iterable, Mapping, Sequence

from numpy.random import Generator

from statespan.protocols.workspace.cells import Recipe
from statespan.stimuli.draws import pick, sample
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.names import Names
from statespan.stimuli.workspace.templates import FILLER_PREDICATES, TEMPLATES, Template, chain_rules
from statespan.stimuli.workspace.views import Brief
from statespan.stimuli.workspace.world import Chain, Question, Rejected, Turn, World


class Builder:
    """`rng` decides the structure and `names` only the labels, so that a world can be relabelled."""

    def __init__(self, recipe: Recipe, template: str, rng: Generator, names: Names, ids: Names) -> None:
        self.recipe, self.template, self.rng, self.names, self.ids = recipe, template, rng, names, ids
        self.adopt(TEMPLATES[template])
        self.kind_of: dict[str, str] = {}
        self.facts: list[Fact] = []
        self.holding: dict[tuple[str, str], Fact] = {}
        self.superseded_at: dict[str, int] = {}
        self.chains: list[Chain] = []
        self.decoys: list[Chain] = []
        self.lures: list[str] = []  # entities of the answer's kind that were shown, oldest first
        self._former_answer: dict[str, str] = {}

    def adopt(self, template: Template) -> None:
        """Make chains of this template's links from now on."""
        self.links = template.links[: self.recipe.depth]
        self.kinds = template.kinds[: self.recipe.depth + 1]

    def entity(self, kind: str) -> str:
        """Return a new entity of this kind."""
        name = self.names.entity(kind)
        self.kind_of[name] = kind
        return name

    def fact(self, predicate: str, subject: str, object_: str, time: int) -> Fact:
        """Add a fact, which supersedes any with the same predicate and object."""
        kinds = self.kind_of[subject], self.kind_of[object_]
        fact = Fact(self.ids.numbered("p", 3), predicate, subject, object_, time, *kinds)
        if older := self.holding.get((predicate, object_)):
            self.superseded_at[older.id] = time
        self.holding[predicate, object_] = fact
        self.facts.append(fact)
        return fact

    def new_chain(self, times: Sequence[int]) -> Chain:
        """Add a proof about new entities, with a time for each link."""
        return self._extend((), self.entity(self.kinds[0]), times)

    def _extend(self, inner: Chain, anchor: str, times: Sequence[int]) -> Chain:
        for link, time in zip(self.links[len(inner) :], times, strict=True):
            inner += (self.fact(link.predicate, self.entity(link.subject_kind), anchor, time),)
            anchor = inner[-1].subject
        return inner

    def _renew(self, chains: list[Chain], counts: Iterable[int], time: int) -> list[Fact]:
        """Replace so many links of each chain, from the far end, and return the new facts."""
        new: list[Fact] = []
        for index, count in enumerate(counts):
            if count:
                old = chains[index]
                self._former_answer[old[0].object] = old[-1].subject
                chains[index] = self._extend(old[:-count], old[-count].object, [time] * count)
                new += chains[index][-count:]
        return new

    def filler(self, time: int, among: Sequence[Chain] = ()) -> Fact:
        """Return a true fact that no rule uses: about entities of these chains, or else about new ones."""
        entities = [e for chain in among for e in (chain[0].object, *(fact.subject for fact in chain))]
        for _ in range(10 if entities else 0):
            predicate = pick(self.rng, FILLER_PREDICATES)
            subject, object_ = pick(self.rng, entities), pick(self.rng, entities)
            if subject != object_ and (predicate, object_) not in self.holding:
                return self.fact(predicate, subject, object_, time)
        subject, object_ = (self.entity(pick(self.rng, self.kinds)) for _ in range(2))
        return self.fact(pick(self.rng, FILLER_PREDICATES), subject, object_, time)

    def begin(self, time: int, chains: Sequence[Chain] = ()) -> None:
        """Make the goal's chains, unless they are given, and the decoys."""
        recipe, times = self.recipe, [time] * self.recipe.depth
        self.chains = list(chains) or [self.new_chain(times) for _ in range(recipe.chains)]
        n_decoys = max(recipe.chains, math.ceil(recipe.links / recipe.depth))
        self.decoys = [self.new_chain(times) for _ in range(n_decoys)]
        self.lures += [chain[-1].subject for chain in self.chains]

    def filled(self, facts: Sequence[Fact], size: int, time: int) -> tuple[Fact, ...]:
        """Return these facts with fillers up to `size`, shuffled."""
        fillers = [self.filler(time, self.chains + self.decoys) for _ in range(size - len(facts))]
        return tuple(sample(self.rng, [*facts, *fillers]))

    def block(self, time: int, counts: Sequence[int], job: Chain = ()) -> tuple[Fact, ...]:
        """Return a block that replaces `counts` links of the goal's chains, and may bring a new job.

        Decoy chains take up the slack, so that blocks of all regimes hold as many links and supersessions.
        """
        recipe = self.recipe
        new = self._renew(self.chains, counts, time) + list(job)
        self.chains += [job] if job else []
        slack = max(0, recipe.links - len(new))
        wanted = recipe.chains + 1 - sum(map(bool, counts))
        runs = min(max(wanted, math.ceil(slack / recipe.depth)), slack, len(self.decoys))
        lengths = self.split(slack, [1] * runs) + [0] * (len(self.decoys) - runs)
        new += self._renew(self.decoys, sample(self.rng, lengths), time)
        block = self.filled(new, recipe.block, time)
        self.lures += [fact.subject for fact in block if fact.predicate == self.links[-1].predicate]
        return block

    def split(self, total: int, least: Sequence[int]) -> list[int]:
        """Share out `total` links at random, at most a whole chain each."""
        counts = list(least)
        for _ in range(total - sum(counts)):
            counts[pick(self.rng, [i for i, count in enumerate(counts) if count < self.recipe.depth])] += 1
        return counts

    def question(self, before: int, among: Sequence[Chain] = ()) -> Question:
        """Ask about a chain with a fact older than `before`. The lures are as recent as the answer."""
        old = [chain for chain in among or self.chains if min(fact.time for fact in chain) < before]
        if not old:
            raise Rejected("no chain is old enough for its answer to need memory")
        proof = pick(self.rng, old)
        about, answer = proof[0].object, proof[-1].subject
        stale = [self._former_answer[about]] if about in self._former_answer else []
        rivals = [chain[-1].subject for chain in self.chains]
        options = list(dict.fromkeys([answer, *stale, *rivals, *self.lures[::-1]]))[: self.recipe.n_options]
        options += [self.entity(self.kinds[-1]) for _ in range(self.recipe.n_options - len(options))]
        return Question(about, tuple(sample(self.rng, options)), answer, proof)

    def world(
        self,
        goal: Sequence[str],
        start: Sequence[Fact],
        time: int,
        turns: Sequence[Turn],
        labels: Mapping[str, object] | None = None,
        candidates: tuple[str, ...] = (),
    ) -> World:
        """Return the finished world."""
        chain = tuple(link.predicate for link in self.links)
        brief = Brief(tuple(goal), self.links[-1].conclusion, chain, self.kinds, chain_rules(self.links))
        shown = {fact.id for facts in (start, *(turn.block for turn in turns)) for fact in facts}
        unseen = tuple(fact for fact in self.facts if fact.id not in shown)
        return World(
            self.template,
            brief,
            tuple(start),
            time,
            tuple(turns),
            unseen,
            dict(self.superseded_at),
            labels or {},
            candidates,
        )
