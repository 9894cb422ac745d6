"""Small agents that expose a `state_vector`, with and without a memory for bindings. Most have no noise."""

import numpy as np

from statespan.stimuli.scene import views

N_ITEMS, N_UNITS = 6, 24


def one_hot(*indices, size=N_ITEMS):
    flags = np.zeros(size)
    flags[[index for index in indices if index is not None]] = 1
    return flags


class Player:
    """Answers rightly from a table of its own. A subclass says what its state shows of that, in `features`."""

    noise, n_units = 0.0, N_UNITS

    def __init__(self, rng):
        self.rng, self.own = rng, np.random.default_rng(rng.integers(2**32))
        self.keys, self.scene = {}, {}
        self.flash = self.lure = self.last_answer = None
        self.start()
        self.mixing = self.own.normal(size=(len(self.features()), self.n_units))
        self.update()

    def start(self):
        pass

    def take_in(self, view):
        pass

    def see(self, view):
        self.flash = view if isinstance(view, views.Flash) else None
        self.lure = view if isinstance(view, views.LureFlash) else None
        if isinstance(view, views.Fixation):
            self.keys, self.scene = {}, {}
        elif self.flash:
            self.scene[view.carrier] = self.keys[view.carrier] if view.key is None else view.key
        elif isinstance(view, views.Delay):
            self.keys, self.scene = self.scene, {}
        self.take_in(view)
        self.update()

    def update(self):
        self.state_vector = self.features() @ self.mixing + self.noise * self.rng.normal(size=self.n_units)

    def answer(self, question):
        self.last_answer = (self.keys | self.scene)[question.carrier]
        self.update()
        return self.last_answer

    def screen(self):
        flash = self.flash or self.lure or views.Flash(None, None)
        return np.concatenate([one_hot(flash.carrier), one_hot(flash.key)])


class Binder(Player):
    """Holds the scene's places, and brings back a carrier's own at its flash."""

    def features(self):
        cued = self.scene[self.flash.carrier] if self.flash else None
        return np.concatenate([self.screen(), one_hot(cued), one_hot(*self.keys.values())])


class Fading(Player):
    """What it brings back at a carrier's flash halves with each transition."""

    def start(self):
        self.strength = {}

    def take_in(self, view):
        if self.flash:
            self.strength[view.carrier] = self.strength[view.carrier] / 2 if view.key is None else 1

    def features(self):
        cued = (
            self.strength[self.flash.carrier] * one_hot(self.scene[self.flash.carrier]) if self.flash else 0
        )
        return np.concatenate([self.screen(), cued + one_hot()])


class Distractible(Fading):
    """Brings back a carrier's place in full, until a lure shows a place with that carrier."""

    def take_in(self, view):
        if self.flash and view.key is not None:
            self.strength[view.carrier] = 1
        elif self.lure and view.key is not None:
            self.strength[view.carrier] = 0


class Attentive(Binder):
    """Brings back the places of cued carriers twice as strongly as the others."""

    core = ()

    def take_in(self, view):
        self.core = view.carriers if isinstance(view, views.Cue) else self.core

    def features(self):
        gain = 1 + (self.flash is not None and self.flash.carrier in self.core)
        return super().features() * np.repeat([1, 1, gain, 1], N_ITEMS)


class Pairs(Player):
    """Has a pattern for each binding that it holds, which the binding test of gratings needs."""

    n_units = 64

    def features(self):
        pairs = [N_ITEMS * carrier + key for carrier, key in self.keys.items()]
        return np.concatenate([self.screen(), one_hot(*pairs, size=N_ITEMS**2)])


class Items(Player):
    """Holds the scene's places, without their carriers."""

    def features(self):
        return np.concatenate([self.screen(), one_hot(*self.keys.values())])


class Guesser(Items):
    """At a carrier without a place it makes the best guess that the places alone allow, and holds to it."""

    def start(self):
        self.shown, self.guess = set(), np.zeros(N_ITEMS)

    def take_in(self, view):
        if not self.flash:
            self.shown = set() if isinstance(view, views.Delay | views.Fixation) else self.shown
        elif view.key is None:
            left = one_hot(*set(self.keys.values()) - self.shown)
            self.guess = left / left.sum() ** 2
        else:
            self.shown.add(view.key)
            self.guess = one_hot(view.key)

    def features(self):
        return np.concatenate([super().features(), self.guess])


class Cued(Player):
    """Mixes the carrier on screen with the set of held places, strongly and not linearly."""

    n_units = 64

    def start(self):
        self.inputs = self.own.normal(size=(64, 3 * N_ITEMS))

    def features(self):
        return 100 * np.tanh(self.inputs @ np.concatenate([self.screen(), one_hot(*self.keys.values())]))


class Trace(Player):
    """A decaying trace of the screens, carrier and place together."""

    n_units = 64

    def start(self):
        self.trace = np.zeros(2 * N_ITEMS + N_ITEMS**2)

    def take_in(self, view):
        screen = self.screen()
        self.trace = 0.9 * self.trace + np.concatenate([screen, np.outer(*np.split(screen, 2)).ravel()])

    def features(self):
        return self.trace


class Reservoirs(Player):
    """Two random recurrent networks. One sees only the places, and the other only the carriers."""

    n_units = 64

    def start(self):
        self.hidden = np.zeros((2, 32))
        self.inputs, self.loops = self.own.normal(size=(2, 32, 7)), self.own.normal(size=(2, 32, 32)) / 6

    def take_in(self, view):
        if not isinstance(view, views.Gap):
            seen = np.column_stack([self.screen().reshape(2, -1), [bool(self.flash)] * 2])
            self.hidden = np.tanh(np.matvec(self.loops, self.hidden) + np.matvec(self.inputs, seen) / 2)

    def features(self):
        return self.hidden.ravel()


class LastAnswer(Player):
    """Shows the screen, the places that this scene has shown, and its last answer, which is always right."""

    def features(self):
        return np.concatenate([self.screen(), one_hot(self.last_answer), one_hot(*self.shown)])

    def start(self):
        self.shown = []

    def take_in(self, view):
        if self.flash:
            self.shown = [*self.shown[: len(self.scene) - 1], view.key]


class Screen(Player):
    """Shows the screen and nothing else."""

    def features(self):
        return self.screen()


class Noise(Player):
    noise = 1.0

    def features(self):
        return np.zeros(1)


class NoisyBinder(Binder):
    noise = 4.0


class Layers(Binder):
    """Three layers: a dead one, the screen, and the binder's. Half of the units are dead."""

    def update(self):
        screen, whole = self.screen() @ self.mixing[: 2 * N_ITEMS], self.features() @ self.mixing
        self.state_vector = np.stack([0 * screen + 7, screen, 1e-4 * whole]) * (np.arange(N_UNITS) % 2)


class Crowd:
    """Each layer is another agent, so that one visit serves them all."""

    kinds = (Binder, NoisyBinder, Pairs, Items, Guesser, Cued, Trace, Reservoirs, LastAnswer, Noise)

    def __init__(self, rng):
        self.members = [kind(rng) for kind in self.kinds]

    def see(self, view):
        for member in self.members:
            member.see(view)

    def answer(self, question):
        return [member.answer(question) for member in self.members].pop()

    @property
    def state_vector(self):
        layers = np.zeros((len(self.members), max(kind.n_units for kind in self.kinds)))
        for layer, member in zip(layers, self.members, strict=True):
            layer[: member.n_units] = member.state_vector
        return layers


class Counter:
    """Plays the workspace task, and counts its rankings."""

    def __init__(self, rng):
        self.state_vector = np.zeros(2)

    def rank(self, step):
        self.state_vector[0] += 1
        return [fact.id for fact in step.incoming + step.held]

    def answer(self, query):
        return query.options[0], []


class CounterOfEpisodes(Counter):
    concurrency = 3

    def for_episode(self, number, seed):
        own = Counter(None)
        own.state_vector[1] = number
        return own
