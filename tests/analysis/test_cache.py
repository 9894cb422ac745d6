import numpy as np

from statespan.analysis.cache import cached, input_key


def test_a_result_is_computed_again_only_when_its_file_or_settings_change(tmp_path):
    data, computed = tmp_path / "data.eeg", []

    def result(content, settings):
        data.write_bytes(content)

        def compute():
            computed.append((content, settings))
            return {"array": np.frombuffer(content, "u1"), "settings": settings}

        stored = cached(tmp_path / "cache", "sub-1", input_key([data], settings), compute)
        return stored["array"].tobytes(), stored["settings"]

    asked = [(b"ab", 1), (b"ab", 1), (b"ba", 1), (b"ba", 2)]
    assert [result(*request) for request in asked] == asked
    assert computed == [(b"ab", 1), (b"ba", 1), (b"ba", 2)]
    (kept,) = (tmp_path / "cache" / "sub-1").iterdir()
    kept.write_bytes(kept.read_bytes()[:50])
    assert (result(b"ba", 2), len(computed)) == ((b"ba", 2), 4)
