"""The hidden evaluator: the only place that knows which facts are critical, obsolete or distracting."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from statespan.stimuli.workspace.engine import Knowledge
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Answer, Step
from statespan.stimuli.workspace.world import Question, Turn, World

FIRST_DERIVED = 101


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def jaccard(first: Iterable[str], second: Iterable[str]) -> float | None:
    """Return the share of all ids that both have, or None if there are none."""
    a, b = set(first), set(second)
    return _share(len(a & b), len(a | b))


def _entities(facts: Iterable[Fact]) -> set[str]:
    return {entity for fact in facts for entity in (fact.subject, fact.object)}


class Evaluator:
    """Scores one episode's transitions and answers."""

    def __init__(self, world: World) -> None:
        self._superseded_at = {**world.superseded_at, **(world.aside.superseded_at if world.aside else {})}
        self._basis: dict[str, frozenset[str]] = {}  # the observed facts under each derived one
        self._offered: set[str] = set()
        self._ever_held: set[str] = set()

    def note_held(self, facts: Iterable[Fact]) -> None:
        """Remember that these facts were in the workspace, to tell a loss from a fact never admitted."""
        self._ever_held |= self._observed(fact.id for fact in facts)

    def _observed(self, ids: Iterable[str]) -> set[str]:
        return {observed for id_ in ids for observed in self._basis.get(id_, (id_,))}

    def _is_obsolete(self, id_: str, time: int) -> bool:
        return any(self._superseded_at.get(part, time + 1) <= time for part in self._basis.get(id_, (id_,)))

    def derive(self, step: Step, triples: Sequence[tuple[str, str, str]]) -> dict[str, Fact]:
        """Return, by alias, the propositions that the rules draw from what is on view."""
        if not triples:
            return {}
        known, valid = Knowledge(step.brief.rules, step.held + step.incoming), {}
        for index, (predicate, subject, object_) in enumerate(triples):
            # A single fact is a restatement, by which an old fact could take a new one's slot.
            proofs = [s for found, s in known.answers(predicate, object_) if found == subject and len(s) > 1]
            if proofs and triples.index(triples[index]) == index:
                id_ = f"d{FIRST_DERIVED + len(self._basis)}"
                self._basis[id_] = frozenset(self._observed(fact.id for fact in proofs[0]))
                kind = {f.subject: f.subject_kind for f in proofs[0]} | {
                    f.object: f.object_kind for f in proofs[0]
                }
                kinds = kind[subject], kind[object_]
                valid[f"d{index + 1}"] = Fact(id_, predicate, subject, object_, step.time, *kinds, "derived")
        return valid

    def transition(self, before: Sequence[Fact], turn: Turn, after: Sequence[Fact]) -> dict[str, object]:
        """Return the measures of the paper's Table 3 and equation 12, and the errors of this transition."""
        critical = {fact.id for chain in turn.chains for fact in chain}
        old_ids, new_ids = {fact.id for fact in before}, {fact.id for fact in after}
        was, now, block = self._observed(old_ids), self._observed(new_ids), {fact.id for fact in turn.block}
        self._offered |= block
        self._ever_held |= now
        roles = "".join(self._role(fact.id, critical, turn.time) for fact in after)
        connected = sum(len(list(takewhile(lambda f: f.id in now, chain))) for chain in turn.chains)
        core = critical & was
        return {
            "keep": len(old_ids & new_ids),
            "realised_overlap": _share(len(old_ids & new_ids), len(before)),
            "entity_overlap": jaccard(_entities(before), _entities(after)),
            "n_inherited": len(critical - block),
            "n_new": len(critical & block),
            "coverage": _share(len(critical & now), len(critical)),
            "obsolete_occupancy": _share(roles.count("o"), len(after)),
            "distractor_occupancy": _share(roles.count("d"), len(after)),
            "relational_integrity": _share(connected, len(critical)),
            "update_efficiency": _share(roles.count("c"), len(old_ids ^ new_ids)),
            "core_retention": _share(len(core & now), len(core)),
            "fragmentation": len(core - now),
            "perseveration": roles.count("o"),
            "blocked": len((critical & block) - now),
            "roles": roles,
            "missing": " ".join(sorted(critical - now)) or None,
        }

    def _role(self, id_: str, critical: set[str], time: int) -> str:
        if self._is_obsolete(id_, time):
            return "o"
        return "c" if critical.issuperset(self._basis.get(id_, (id_,))) else "d"

    def answer(
        self, question: Question, time: int, held: Sequence[Fact], answer: Answer | None, cites: bool = True
    ) -> dict[str, object]:
        """Score an answer. One from a written summary has no cards to cite, and stands on what that states."""
        held_ids, proof = {fact.id for fact in held}, {fact.id for fact in question.proof}
        cited = set(answer.cited) if answer else set()
        missing = [fact.id for fact in question.proof if fact.id not in self._observed(held_ids)]
        correct = answer is not None and answer.choice == question.answer
        proven = cited <= held_ids and len(cited) <= len(proof) and proof <= self._observed(cited)
        valid = correct and (proven if cites else not missing)
        losses = [self._loss(id_) for id_ in missing]
        stale = not valid and any(self._is_obsolete(id_, time) for id_ in cited & held_ids)
        cause = losses[0] if losses else "perseveration" if stale else "reasoning"
        return {
            "correct": int(correct),
            "proof_valid": int(valid),
            "supported": int(not missing),
            "guessed": int(correct and not valid),
            "proof_age": time - min(fact.time for fact in question.proof),
            "error_type": None if valid else cause if answer else "failed",
            "fragmentation_error": int("fragmentation" in losses),
            "blocked_error": int("blocked" in losses),
            "perseveration_error": int(stale),
        }

    def _loss(self, id_: str) -> str:
        return (
            "fragmentation" if id_ in self._ever_held else "blocked" if id_ in self._offered else "withheld"
        )
