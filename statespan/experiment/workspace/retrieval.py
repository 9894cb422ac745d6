"""The archive of the retrieval conditions: every fact shown so far, to be looked up by its object."""

from dataclasses import dataclass, field

from statespan.protocols.columns import Fields
from statespan.stimuli.workspace.facts import TOKENS_PER_CARD, Fact, ids
from statespan.stimuli.workspace.views import Search
from statespan.stimuli.workspace.world import World


@dataclass
class Archive:
    """One sitting at the archive, before a query or on the return from an interruption."""

    world: World
    time: int
    left: int  # screens; one on which nothing is looked up counts too
    held: tuple[Fact, ...] = ()  # on view beside what is found
    found: tuple[Fact, ...] = ()
    searched: list[str] = field(default_factory=list)

    def options(self, about: str) -> tuple[str, ...]:
        """Return the entities that may be looked up: the one in question, and those that a fact on view names."""
        named = dict.fromkeys([about, *(fact.subject for fact in self.held + self.found)])
        return tuple(entity for entity in named if entity not in self.searched)

    def view(self, about: str) -> Search:
        """Return the screen that offers the next look-up."""
        on_view, returning = self.held + self.found, self.world.aside is not None
        return Search(self.world.brief, self.time, about, on_view, self.options(about), self.left, returning)

    def look_up(self, entity: str | None) -> Fields:
        """Add the facts with this object, stale ones included, and return the event's columns."""
        self.left -= 1
        self.searched += [entity] if entity else []
        on_view = self.held + self.found
        new = tuple(f for f in self.world.shown(self.time) if f.object == entity and f not in on_view)
        self.found += new
        return {"searched": entity, "restored": ids(new) or None}

    @property
    def cost(self) -> dict[str, object]:
        """The columns that count the look-ups and the words that they brought back."""
        return {"retrievals": len(self.searched), "retrieved_tokens": TOKENS_PER_CARD * len(self.found)}
