"""The kinds of micro-world. Each has a chain of relations, a chain for role twins, and a converging proof."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

from statespan.stimuli.workspace.facts import Atom, Rule
from statespan.stimuli.workspace.views import Brief


class Link(NamedTuple):
    """One step of a template's chain."""

    predicate: str
    relation: str
    subject_kind: str
    conclusion: str  # what its subject thereby is to the goal entity


class Template(NamedTuple):
    """A kind of world, of whose links a protocol uses the first `depth`."""

    goal_kind: str
    links: tuple[Link, ...]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of entity along the chain, from the goal outwards."""
        return (self.goal_kind, *(link.subject_kind for link in self.links))


class Branch(NamedTuple):
    """Two cards with one object, whose subjects are the fork and the answer."""

    from_fork: str
    kind: str  # of that object
    from_answer: str


class ConvergingTemplate(NamedTuple):
    """The goal reaches a fork, whose two branches must meet in the answer."""

    goal_kind: str
    reaches: str
    fork_kind: str
    branches: tuple[Branch, Branch]
    conclusion: str
    answer_kind: str = "person"

    def brief(self, goal: str) -> Brief:
        """Return the goal with its one rule."""
        body = [Atom(self.reaches, "?A", "?B")]
        for branch, middle in zip(self.branches, ("?C", "?D"), strict=True):
            body += [Atom(branch.from_fork, "?B", middle), Atom(branch.from_answer, "?E", middle)]
        ends = (kind for branch in self.branches for kind in (branch.kind, self.answer_kind))
        return Brief(
            (goal,),
            self.conclusion,
            tuple(atom.predicate for atom in body),
            (self.goal_kind, self.fork_kind, *ends),
            (Rule(Atom(self.conclusion, "?E", "?A"), tuple(body)),),
            converges=True,
        )


TEMPLATES = {
    "vault": Template(
        "sample",
        (
            Link("contains", "containment", "vault", "contains"),
            Link("opens", "access", "key", "unlocks"),
            Link("carries", "possession", "person", "retrieves"),
            Link("hosts", "location", "town", "supplies"),
            Link("governs", "obligation", "guild", "controls"),
        ),
    ),
    "relay": Template(
        "job",
        (
            Link("finishes", "causal dependence", "step", "finishes"),
            Link("precedes", "precedence", "step", "prepares"),
            Link("owes", "obligation", "person", "launches"),
            Link("employs", "obligation", "guild", "sponsors"),
            Link("hosts", "location", "town", "backs"),
        ),
    ),
    "circuit": Template(
        "alarm",
        (
            Link("triggers", "causal dependence", "detector", "triggers"),
            Link("inhibits", "inhibition", "fuse", "silences"),
            Link("owns", "possession", "person", "disarms"),
            Link("trains", "causal dependence", "guild", "overrides"),
            Link("hosts", "location", "town", "quietens"),
        ),
    ),
    "harbour": Template(
        "letter",
        (
            Link("holds", "containment", "crate", "holds"),
            Link("stores", "location", "dock", "shelters"),
            Link("guards", "access", "person", "releases"),
            Link("pays", "obligation", "guild", "insures"),
            Link("taxes", "obligation", "town", "claims"),
        ),
    ),
}
# The middle link joins entities of one kind, so that a card makes as much sense turned round.
TWIN_TEMPLATES = {
    name: Template(TEMPLATES[name].goal_kind, (TEMPLATES[name].links[0], *links))
    for name, links in {
        "vault": (
            Link("encloses", "containment", "vault", "shelters"),
            Link("owns", "possession", "person", "retrieves"),
        ),
        "relay": TEMPLATES["relay"].links[1:3],
        "circuit": (
            Link("wakes", "causal dependence", "detector", "prepares"),
            Link("owns", "possession", "person", "controls"),
        ),
        "harbour": (
            Link("covers", "location", "crate", "shelters"),
            Link("guards", "access", "person", "releases"),
        ),
    }.items()
}
_KEY, _TOWN = Branch("takes", "key", "carries"), Branch("serves", "town", "governs")
_FUSE, _DOCK = Branch("uses", "fuse", "owns"), Branch("needs", "dock", "guards")
CONVERGING_TEMPLATES = {
    "vault": ConvergingTemplate("sample", "fits", "vault", (_KEY, _TOWN), "retrieves"),
    "relay": ConvergingTemplate("job", "includes", "step", (_FUSE, _DOCK), "launches"),
    "circuit": ConvergingTemplate("alarm", "polls", "detector", (_FUSE, _TOWN), "disarms"),
    "harbour": ConvergingTemplate("letter", "names", "crate", (_KEY, _DOCK), "releases"),
}
# True, and in no rule. Their lengths span those of the links, so that one can stand in for another.
FILLER_PREDICATES = ("sees", "faces", "echoes", "recalls", "mirrors", "predates", "outranks", "resembles")


@cache
def chain_rules(links: tuple[Link, ...]) -> tuple[Rule, ...]:
    """Return the rules that chain these links."""
    return tuple(
        Rule(
            Atom(link.conclusion, "?C", "?A"),
            (Atom(inner.conclusion, "?B", "?A"), Atom(link.predicate, "?C", "?B")),
        )
        for inner, link in pairwise(links)
    )


def filler_like(predicate: str) -> list[str]:
    """Return the filler predicates, those nearest in length first."""
    return sorted(FILLER_PREDICATES, key=lambda filler: abs(len(filler) - len(predicate)))
