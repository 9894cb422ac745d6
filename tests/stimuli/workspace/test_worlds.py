from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.relations import on_chains
from statespan.errors import StateSpanError
from statespan.protocols.catalogue import built_in_names, parse_protocol, read_protocol
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace.drawing import ICONS
from statespan.stimuli.workspace.engine import Knowledge
from statespan.stimuli.workspace.schedule import make_schedule, make_world
from statespan.stimuli.workspace.templates import FILLER_PREDICATES, TEMPLATES
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import EXPERIMENTS, protocol, small


def twins(settings, *by):
    found = defaultdict(dict)
    for episode in make_schedule(settings, 0).episodes:
        found[tuple(episode.labels[name] for name in ("seed", *by))][episode.labels["condition"]] = episode
    return found


def test_templates_cover_the_papers_relations_and_can_be_shown():
    links = [link for template in TEMPLATES.values() for link in template.links[:3]]
    assert {link.relation for link in links} == {
        *("possession", "containment", "access", "location"),
        *("precedence", "obligation", "inhibition", "causal dependence"),
    }
    texts = read_wording("workspace").texts
    for template in TEMPLATES.values():
        words = [
            *template.kinds,
            *FILLER_PREDICATES,
            *(w for k in template.links for w in (k.predicate, k.conclusion)),
        ]
        assert all(f"word_{word}" in texts for word in words) and set(template.kinds) <= set(ICONS)


@given(st.integers(2, 5), st.integers(1, 3), st.integers(0, 10**6), st.floats(0, 1), st.data())
def test_any_depth_and_number_of_chains(depth, chains, seed, density, data):
    replaced = data.draw(st.integers(0, min(8, depth * chains - 1)))
    settings = protocol(
        design={"regimes": ["own"], "seeds": 1, "first_seed": seed, "overlaps": [0.5]},
        world={"depth": depth, "chains": chains, "distractor_density": density, "templates": list(TEMPLATES)},
        regimes={"own": {"replaced": replaced}},
        harness={"capacity": 16},
    )
    schedule = make_schedule(settings, 0)
    world = schedule.episodes[0].world
    assert not schedule.rejected and len(world.start) == 16
    for turn in world.turns:
        assert len(turn.block) == 8
        assert sum(fact in turn.block for chain in turn.chains for fact in chain) == replaced
    question = world.turns[-1].question
    ((answer, support),) = Knowledge(world.brief.rules, world.shown(6)).answers(
        world.brief.asks, question.about
    )
    assert answer == question.answer and len(support) == depth


def test_the_principal_regimes_are_matched_and_a_mismatch_is_reported():
    audit = WorkspaceTask(protocol(design={"seeds": 12}), 1).audit()
    rows = list(audit.facts["matching"].values())
    assert not audit.warnings and [row["critical_per_block"] for row in rows] == [1, 3, 5]
    for name in ("length", "propositions", "depth", "distractor_density", "tokens", "link_share"):
        assert len({row[name] for row in rows}) == 1
    # A third of the volatile worlds end by superseding two more.
    assert [row["supersessions"] for row in rows] == [18, 18, pytest.approx(18.67, abs=0.5)]
    longer = WorkspaceTask(protocol(regimes={"stable": {"replaced": 1, "block": 12}}), 1).audit()
    assert any("propositions" in warning for warning in longer.warnings)


def test_drafts_that_need_no_memory_are_rejected_and_counted():
    wild = {"design": {"regimes": ["wild"], "seeds": 20}, "regimes": {"wild": {"invalidation": 0.8}}}
    settings = protocol(world={"hidden_question": False}, **wild)
    task = WorkspaceTask(settings, 1)
    assert task.audit().facts["rejected"] > 5
    assert all(e.world.turns[-1].question.proof[0].time < 6 for e in task.episodes)


def test_a_world_that_cannot_be_made_is_refused():
    with pytest.raises(StateSpanError, match="No world can be made from seed"):
        make_schedule(
            protocol("ablation", regimes={"stable": {"invalidation": 0.95}}, ablation={"lags": [5]}), 0
        )


def test_worlds_belong_to_the_protocol_and_order_to_the_participant():
    first, second = (make_schedule(protocol(), seed) for seed in (1, 2))
    cells = [[(e.world.hash, e.keep) for e in schedule.episodes] for schedule in (first, second)]
    assert cells[0] != cells[1] and sorted(cells[0]) == sorted(cells[1]) and len(set(cells[0])) == 30
    assert first.hash == make_schedule(protocol(), 1).hash != second.hash


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_journals_settings_give_the_same_schedule(name):
    settings, hashes = small(name), []
    for own in (settings, parse_protocol(settings.model_dump(mode="json"), "journal")):
        make_world.cache_clear()
        hashes.append((own.settings_hash(), make_schedule(own, 1).hash))
    assert hashes[0] == hashes[1]


def test_three_people_complete_the_latin_square():
    people = [make_schedule(protocol("workspace"), seed).episodes for seed in (7, 8, 9)]
    met = Counter((e.labels["seed"], e.labels["regime"], e.keep) for episodes in people for e in episodes)
    assert len(met) == 81
    assert set(Counter((e.labels["regime"], e.keep) for e in people[0]).values()) == {3}
    assert len({e.world.start for e in people[0]}) == 27


def test_development_seeds_are_in_no_other_protocol():
    protocols = {name: read_protocol(name) for name in built_in_names()}
    early = [n for n, p in protocols.items() if p.task == "workspace" and p.design.first_seed < 1000]
    assert early == ["workspace-development"]
    assert protocols["workspace-confirmatory"].n_episodes == 1200


def test_paired_workspaces_differ_only_in_what_they_prove():
    def degrees(facts):
        return Counter(entity for fact in facts for entity in (fact.subject, fact.object))

    for (_, matching), pair in twins(on_chains("relational-core", seeds=9), "matching").items():
        kept, matched = pair["preserved"].world, pair["item-matched"].world
        assert kept.turns == matched.turns and set(degrees(kept.start)) == set(degrees(matched.start))
        assert [fact.time for fact in kept.start] == [fact.time for fact in matched.start]
        lengths = [sum(len(str(fact)) for fact in world.start) for world in (kept, matched)]
        assert lengths[0] == pytest.approx(lengths[1], rel=0.08)
        if matching != "age":
            assert degrees(kept.start) == degrees(matched.start)
        if matching == "frequency":
            assert Counter(f.predicate for f in kept.start) == Counter(f.predicate for f in matched.start)
        proof = set(kept.turns[-1].question.proof)
        assert proof <= set(kept.start) and proof.isdisjoint(matched.shown(9))


def test_branches_differ_in_one_card_and_share_a_future():
    for (_, lag), branches in twins(small("ablation", 4), "lag").items():
        base = branches["baseline"].world
        for name in ("critical", "noncritical"):
            world, labels = branches[name].world, branches[name].labels
            ((old, new),) = [pair for pair in zip(base.start, world.start, strict=True) if pair[0] != pair[1]]
            assert world.turns == base.turns and old.time == new.time
            assert (old.id, new.id) == (labels[f"{name}_id"], labels["substitute_id"])
            assert (old in base.turns[-1].question.proof) == (name == "critical")
            if name == "critical":
                assert (base.start_time - old.time, len(str(old))) == (lag, len(str(new)))


def test_people_get_relabelled_twins_in_counterbalanced_order():
    places = Counter()
    for seed in range(3):
        episodes = make_schedule(protocol("ablation-people"), seed).episodes
        places.update((e.labels["seed"], e.labels["lag"], e.labels["condition"], e.run) for e in episodes)
    assert len(places) == 9 * 2 * 3 * 3
    first, second, _ = [e.world for e in episodes if (e.labels["seed"], e.labels["lag"]) == (16001, 1)]
    assert [f[:2] for f in first.turns[0].block] == [f[:2] for f in second.turns[0].block]
    assert [f.subject for f in first.turns[0].block] != [f.subject for f in second.turns[0].block]


def test_a_reversed_cue_has_the_same_pairs_and_the_other_answer():
    episodes = make_schedule(on_chains("synergy", seeds=1), 0).episodes
    plain = {"condition": "reversal", "removed": "none", "cue_a": 0, "cue_c": 0}
    one, other = [e.world for e in episodes if plain.items() <= e.labels.items()]
    pairs = [{(f.predicate, frozenset(f[2:4])) for f in world.start} for world in (one, other)]
    assert pairs[0] == pairs[1] and one.turns[0].block == other.turns[0].block
    assert one.turns[0].question.answer != other.turns[0].question.answer


def test_a_job_is_asked_about_after_its_horizon():
    settings = protocol("horizon-surface", design={"seeds": 1}, world={"hidden_question": False})
    for episode in make_schedule(settings, 0).episodes:
        asked = [turn for turn in episode.world.turns if turn.question]
        assert len(asked) == 6 - episode.labels["horizon"]
        assert {turn.time - turn.question.proof[0].time for turn in asked} == {episode.labels["horizon"]}
