import pytest

from statespan.errors import StateSpanError
from statespan.protocols.catalogue import built_in_names, parse_protocol, read_protocol
from tests.workspace import protocol

REFUSALS = [
    ("workspace", {"design": {"overlaps": [0.3]}}, "would keep 2.4 of 8 slots"),
    ("workspace", {"harness": {"capacity": 6}}, "would keep 1.5 of 6 slots"),
    ("workspace", {"design": {"overlaps": [0.5, 0.5]}}, "listed twice"),
    ("workspace", {"harness": {"capacity": 4}}, "6 critical facts do not fit in 4 slots"),
    ("workspace", {"world": {"depth": 2}}, "'volatile'.*no answer would need memory"),
    ("workspace", {"world": {"block": 2}, "design": {"overlaps": [0.75]}}, "Raise world.block to 3"),
    ("workspace", {"design": {"regimes": ["stabel"]}}, "Did you mean 'stable'"),
    ("workspace", {"regimes": {"calm": {"replaced": 2}}}, "never played"),
    ("workspace", {"regimes": {"stable": {"replaced": 2, "invalidation": 0.1}}}, "not both"),
    ("workspace", {"design": {"runs": 100}}, "only 27 episodes"),
    ("workspace-pilot", {"design": {"seeds": 2000}}, "30,000 episodes"),
    ("horizon", {"horizon": {"horizons": [6]}}, "outlast the episode"),
    ("horizon", {"ablation": {}}, "separate experiments"),
    ("ablation", {"ablation": {"lags": [6]}}, "needs a future"),
    ("synergy", {"design": {"overlaps": [0.5]}}, "frees one slot"),
    ("adaptive", {"adaptive": {"policies": ["yoked"]}}, "List both"),
    ("interruption", {"interruption": {"after": 5}}, "nothing would follow"),
]


@pytest.mark.parametrize(("name", "tables", "message"), REFUSALS, ids=[row[2] for row in REFUSALS])
def test_what_cannot_be_played_is_refused_with_the_reason(name, tables, message):
    with pytest.raises(StateSpanError, match=message):
        protocol(name, **tables)


def test_settings_come_back_from_a_journal_unchanged():
    for settings in map(read_protocol, built_in_names()):
        assert parse_protocol(settings.model_dump(mode="json"), "journal") == settings
