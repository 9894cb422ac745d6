"""A general rule engine. It knows facts and rules, and nothing of how a world was made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from statespan.stimuli.workspace.facts import Atom, Fact, Rule

Support = tuple[Fact, ...]
Bindings = dict[str, str]


class Knowledge:
    """The facts that hold, and whatever the rules draw from them."""

    def __init__(self, rules: Sequence[Rule], facts: Iterable[Fact] = ()) -> None:
        self._rules = rules
        self._holding: dict[str, dict[str, list[Fact]]] = defaultdict(dict)
        self.superseded: set[str] = set()
        self.learn(facts)

    def learn(self, facts: Iterable[Fact]) -> None:
        """Add facts. Two that are equally new both hold, which makes an answer ambiguous."""
        for fact in facts:
            rivals = [*self._holding[fact.predicate].get(fact.object, ()), fact]
            newest = max(rival.time for rival in rivals)
            self._holding[fact.predicate][fact.object] = [rival for rival in rivals if rival.time == newest]
            self.superseded.update(rival.id for rival in rivals if rival.time < newest)

    def answers(self, predicate: str, object_: str) -> list[tuple[str, Support]]:
        """Return every derivation of predicate(?, object), as its subject and the facts it rests on."""
        return [(subject, support) for subject, _, support in self._prove(predicate, None, object_, ())]

    def _prove(
        self, predicate: str, subject: str | None, object_: str | None, path: tuple[object, ...]
    ) -> Iterator[tuple[str, str, Support]]:
        goal = (predicate, subject, object_)
        if goal in path:  # a goal that needs itself
            return
        by_object = self._holding[predicate]
        for facts in list(by_object.values()) if object_ is None else [by_object.get(object_, [])]:
            yield from ((f.subject, f.object, (f,)) for f in facts if subject in (None, f.subject))
        for rule in self._rules:
            if (
                rule.head.predicate == predicate
                and (bound := _unify(rule.head, subject, object_, {})) is not None
            ):
                for solution, support in self._prove_all(rule.body, bound, (*path, goal)):
                    found = (solution.get(term, term) for term in rule.head[1:])
                    yield next(found), next(found), support

    def _prove_all(
        self, atoms: Sequence[Atom], bound: Bindings, path: tuple[object, ...]
    ) -> Iterator[tuple[Bindings, Support]]:
        if not atoms:
            yield bound, ()
            return
        subject, object_ = (bound.get(term) if term.startswith("?") else term for term in atoms[0][1:])
        for found_subject, found_object, support in self._prove(atoms[0].predicate, subject, object_, path):
            if (more := _unify(atoms[0], found_subject, found_object, bound)) is not None:
                for solution, rest in self._prove_all(atoms[1:], more, path):
                    yield solution, support + rest


def _unify(atom: Atom, subject: str | None, object_: str | None, bound: Bindings) -> Bindings | None:
    bound = dict(bound)
    for term, value in ((atom.subject, subject), (atom.object, object_)):
        if value is not None and (bound.setdefault(term, value) if term.startswith("?") else term) != value:
            return None
    return bound
