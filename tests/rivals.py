"""Agents that lack what a hypothesis claims, written by a model in review of the designs and the gate.

They use only the documented interface. Play one as `--agent tests.rivals:Loner`.
"""

from collections import Counter, defaultdict


def newest(facts):
    return {(f.predicate, f.object): f for f in sorted(facts, key=lambda f: f.time)}


def path(brief, entity, facts):
    links, believed = [], newest(facts)
    for predicate in brief.chain:
        if (link := believed.get((predicate, entity))) is None:
            break
        links.append(link)
        entity = link.subject
    return links


def names(fact):
    return {fact.subject, fact.object}


def mentions(facts):
    return Counter(name for fact in facts for name in names(fact))


class Follower:
    """The honest baseline. It follows each chain from the goal, and keeps the nearest links first."""

    def __init__(self, rng):
        self.rng = rng

    def worth(self, step, facts):
        chains = (path(step.brief, goal, facts) for goal in step.brief.goal)
        return {f: 1 / (1 + place) for chain in chains for place, f in enumerate(chain)}

    def rank(self, step):
        facts = step.held + step.incoming
        worth = self.worth(step, facts)
        return [f.id for f in sorted(facts, key=lambda f: (-worth.get(f, 0), self.rng.random()))]

    def best(self, options, merit):
        return max(options, key=lambda option: (merit(option), self.rng.random()))

    def answer(self, query):
        links = path(query.brief, query.about, query.held)
        ends = {f.subject for f in links}
        return self.best(query.options, ends.__contains__), [f.id for f in links]


class Rehearser(Follower):
    """Against H2. It knows a world again by its first cards, and keeps those that ended in a proof last time."""

    def __init__(self, rng):
        super().__init__(rng)
        self.worlds, self.cards = defaultdict(dict), {}

    def worth(self, step, facts):
        if step.time == 1:
            self.cards = self.worlds[tuple(f.id for f in facts)]
        known = any(f.time > step.time for f in self.cards)
        self.cards |= dict.fromkeys(facts)
        final = [f for goal in step.brief.goal for f in path(step.brief, goal, self.cards)] if known else []
        return {f: worth + (f in final) for f, worth in super().worth(step, facts).items()}


class OneChain(Follower):
    """An honest control. It backs the first chain alone, so volatility hardly moves its best overlap."""

    def worth(self, step, facts):
        own = path(step.brief, step.brief.goal[0], facts)
        return {f: 1 if f in own else -(f.predicate in step.brief.chain) for f in facts}


class Actor(OneChain):
    """Against H2. It needs no more room than `OneChain`, but gives up where theory says that it should fail."""

    def worth(self, step, facts):
        worth, held = super().worth(step, facts), mentions(step.held)
        if step.time == 1:
            revised = sum(f.object in held for f in step.incoming if f.predicate in step.brief.chain)
            self.tries = abs(step.capacity - 1.25 * revised - step.keep) <= 2
        return worth if self.tries else {}


class Loner(Follower):
    """Against H5. Nothing that it holds guides what it admits: decoys come in runs, so it takes the lone link."""

    def worth(self, step, facts):
        chain = step.brief.chain
        in_block = mentions(links := [f for f in step.incoming if f.predicate in chain])
        worth = {f: 1 if max(map(in_block.get, names(f))) == 1 else -1 for f in links}
        for f in step.held:
            if f.predicate in chain:
                worth[f] = 2 + (f.predicate != chain[-1]) - 1 / (1 + f.time)
        return worth

    def rank(self, step):
        worth = self.worth(step, facts := step.held + step.incoming)
        return [f.id for f in sorted(facts, key=lambda f: (-worth.get(f, 0), f.id))]


class QuietHoarder(Follower):
    """Against the bottleneck. It answers from every card that it saw, but only if a held card singles that out."""

    def __init__(self, rng):
        super().__init__(rng)
        self.seen = {}

    def rank(self, step):
        self.seen = (self.seen if step.time > 1 else {}) | dict.fromkeys(step.held + step.incoming)
        return super().rank(step)

    def worth(self, step, facts):
        return {f: 0.1 for f in facts if f.predicate == step.brief.chain[-1]} | super().worth(step, facts)

    def answer(self, query):
        guess, cited = super().answer(query)
        recalled, counts = path(query.brief, query.about, self.seen)[-1].subject, mentions(query.held)

        def look(option):
            return sorted((f.predicate, f.time, counts[f.object]) for f in query.held if option in names(f))

        singled_out = [option for option in query.options if look(option) == look(recalled)] == [recalled]
        return recalled if singled_out else guess, cited


class TwinSpotter(Follower):
    """Against H3. It reads no roles. It goes by ids, ages and places, and the other way in a world met before."""

    def __init__(self, rng):
        super().__init__(rng)
        self.met = Counter()

    def worth(self, step, facts):
        counts = mentions(step.held)
        return {f: min(map(counts.get, names(f))) + (f.predicate != step.brief.chain[1]) for f in step.held}

    def answer(self, query):
        def signs(option):
            return [(f.time, place, f.id) for place, f in enumerate(query.held) if option in names(f)]

        self.met[key := (query.about, *query.options)] += 1
        return sorted(query.options, key=signs)[self.met[key] % 2], []


class LooseEnd(Follower):
    """Against H3. It reads the roles of no card of the proof, but only whether a name at a loose end comes first."""

    def worth(self, step, facts):
        counts = mentions(step.held)
        ends = [f for f in step.held if f.predicate == step.brief.chain[1] and 1 in map(counts.get, names(f))]
        return dict.fromkeys(step.held, 1) | {f: 2 * (counts[f.subject] == 1) for f in ends}

    def answer(self, query):
        counts, middle = mentions(query.held), query.brief.chain[1]
        marked = {f.object for f in query.held if f.predicate == middle and counts[f.subject] == 1}
        beside = {name for f in query.held if names(f) & marked for name in names(f)}
        return self.best(query.options, beside.__contains__), []


class FanSpreader(Follower):
    """Against H6. It sums activation over paths, shared among the cards of one predicate, and reads no rule."""

    def spread(self, source, facts):
        active = {source: 1.0}
        for near, far in (("subject", "object"), ("object", "subject")):
            fan, further = Counter((f.predicate, getattr(f, near)) for f in facts), Counter()
            for f in facts:
                further[getattr(f, far)] += (
                    active.get(getattr(f, near), 0) / fan[f.predicate, getattr(f, near)]
                )
            active = further
        del active[source]
        return active

    def worth(self, step, facts):
        return {f: max(self.spread(f.object, step.held).values(), default=0) for f in step.incoming}


class Clock(Follower):
    """Against H4. It senses nothing. Its quota goes by the days to the next question, and it sulks under another."""

    def commit(self, view):
        self.chosen = view.options[(2, 1, 2)[view.time % 3] + (self.rng.random() < 0.2)]
        return self.chosen

    def worth(self, step, facts):
        return super().worth(step, facts) if step.keep == self.chosen else {}


class Stocktaker(Follower):
    """Against H4. It senses no change and reads no time. Its quota goes by the number of links that it holds."""

    QUOTAS = (2, 2, 2, 2, 4, 4, 5)  # the best on development seeds

    def worth(self, step, facts):
        chains = sorted((path(step.brief, goal, facts) for goal in step.brief.goal), key=len, reverse=True)
        return {f: 1 / (1 + place) for place, f in enumerate(f for chain in chains for f in chain)}

    def commit(self, view):
        return self.QUOTAS[len(self.worth(view, view.held))]
