import json
from collections import Counter

import mne
import numpy as np
import pytest

from statespan.dataset.readers import read_recording
from statespan.dataset.readers.sample_clock import fit_sample_clock
from statespan.errors import StateSpanError
from statespan.protocols.amplifier import AmplifierSettings
from tests.dataset.lab import stream, write_xdf


def samples(recording):
    return [round(event.onset * recording.raw.info["sfreq"]) for event in recording.events]


def signal(stamps, sfreq=100, unit="microvolts", name="Amp", **options):
    return stream(name, "EEG", sfreq, stamps, np.full((len(stamps), 2), 50.0), ["Cz", "Pz"], unit, **options)


def markers(times, sfreq=0):
    return stream("Marks", "Markers", sfreq, times, [str(index + 1) for index in range(len(times))])


def test_public_recordings_read_as_expected(shared_data):
    known = json.loads((shared_data / "expected.json").read_text(encoding="utf-8"))
    for name in ("minimal", "clock_resets", "empty_streams", "switch_example"):
        streams = known[f"xdf/{name}.xdf"]["streams"]
        recording = read_recording(shared_data / "xdf" / f"{name}.xdf")
        main = next(each for each in streams if each["n_samples"] and each["format"] != "string")
        raw = recording.raw
        assert (raw.info["sfreq"], raw.info["nchan"]) == (main["nominal_srate"], main["n_channels"])
        assert raw.get_data().shape == (main["n_channels"], main["n_samples"])
        assert list(recording.gaps) == [start for start, _ in main["segments"][1:]]
        assert Counter(e.label for e in recording.events) == sum(
            (Counter(s.get("events")) for s in streams), Counter()
        )


def test_no_epoch_spans_a_clock_reset(shared_data):
    recording = read_recording(shared_data / "xdf" / "clock_resets.xdf")
    assert (len(recording.events), recording.gaps) == (175, (12876,))
    assert any("gap" in warning and "12,876" in warning for warning in recording.warnings)
    events = np.array([[12700, 0, 1], [12850, 0, 1], [12890, 0, 1], [12950, 0, 1]])
    epochs = mne.Epochs(recording.raw, events, tmin=-0.2, tmax=0.8, preload=True, verbose="error")
    assert epochs.selection.tolist() == [0, 3]


def test_a_choice_of_streams_is_named_with_its_option(shared_data, tmp_path):
    path = shared_data / "xdf" / "switch_example.xdf"
    assert any(
        "UnityMarkerStream" in text and "--marker-stream" in text for text in read_recording(path).warnings
    )
    assert len(read_recording(path, AmplifierSettings(marker_stream="UnityMarkerStream")).events) == 71
    with pytest.raises(StateSpanError, match=r"Did you mean 'g\.USBamp-1'"):
        read_recording(path, AmplifierSettings(stream="g.USBamp"))
    two = write_xdf(
        tmp_path / "a.xdf", signal(np.arange(100) / 100), signal(np.arange(50) / 100, name="Other")
    )
    assert "--stream" in read_recording(two).warnings[0]
    assert read_recording(two, AmplifierSettings(stream="Other")).raw.n_times == 50


def test_last_marker_is_on_its_pulse_after_an_hour_at_the_true_rate():
    true = 500 + np.arange(3_600_000) / 1000.012
    clock = fit_sample_clock(true + np.random.default_rng(0).normal(0, 3e-4, len(true)), 1000)
    assert clock.starts.tolist() == [0]
    assert clock.locate(true[[3_599_000]])[0] == pytest.approx([3_599_000], abs=0.01)


def test_true_rate_places_markers_in_a_file(tmp_path):
    stamps = np.arange(20_000) / 100.05
    recording = read_recording(write_xdf(tmp_path / "a.xdf", signal(stamps), markers(stamps[[7, 19_990]])))
    assert (samples(recording), recording.raw.info["sfreq"], recording.warnings) == ([7, 19_990], 100, [])


def test_markers_that_declare_a_rate_are_not_dejittered(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf", signal(np.arange(500) / 100), markers([0.1, 0.15, 1.0, 1.02, 3.3], 10)
    )
    assert samples(read_recording(path)) == [10, 15, 100, 102, 330]


def jittered(true, kind, rng):
    if kind == "samples":
        return true + rng.normal(0, 1e-3, len(true))
    if kind == "chunks":  # each chunk is stamped when it arrives, and now and then one is very late
        late = rng.exponential(2e-3, len(true)) + 0.05 * (rng.random(len(true)) < 0.01)
        return true + np.repeat(late, 10)[: len(true)]
    return true


@pytest.mark.parametrize("kind", ["none", "samples", "chunks"])
def test_jitter_is_no_gap(kind):
    for seed in range(10):
        stamps = jittered(np.arange(60_000) / 500.01, kind, np.random.default_rng(seed))
        assert fit_sample_clock(stamps, 500).starts.tolist() == [0]


@pytest.mark.parametrize(
    ("kind", "lost"), [("none", 1), ("none", 100), ("samples", 5), ("samples", 100), ("chunks", 30)]
)
def test_a_short_dropout_is_a_gap_and_shifts_no_marker(kind, lost):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        at = 10 * int(rng.integers(100, 5900))
        true = np.delete(np.arange(60_000) / 500.01, slice(at, at + lost))
        clock = fit_sample_clock(jittered(true, kind, rng), 500)
        assert clock.starts[1:] == pytest.approx([at], abs=10 if kind == "chunks" else 1)
        probes = np.array([100, at - 50, at + 50, 59_000])
        lag = 0.0025 * (kind == "chunks")  # no reader can know the chunks' mean delay
        assert clock.locate(true[probes] + lag)[0] == pytest.approx(probes, abs=1)


def test_a_stalled_sender_and_a_coarse_clock_are_no_gaps():
    true = np.delete(np.arange(40_000) / 128.002, slice(30_000, 30_032))
    for stamps in (np.where((true > 100.3) & (true < 101.2), 101.2, true), np.round(true / 0.0156) * 0.0156):
        clock = fit_sample_clock(stamps, 128)
        assert clock.starts.tolist() == [0, 30_000]
        assert clock.locate(true[[5, 12_900, 39_000]])[0] == pytest.approx([5, 12_900, 39_000], abs=0.5)


def test_a_marker_in_a_gap_is_not_covered(tmp_path):
    stamps = np.delete(np.arange(3000) / 100, slice(1000, 1050))
    recording = read_recording(write_xdf(tmp_path / "a.xdf", signal(stamps), markers([5, 10.2, 11, 40])))
    assert [event.covered for event in recording.events] == [True, False, True, False]
    assert (samples(recording)[2], recording.gaps) == (1050, (1000,))


def test_a_file_cut_anywhere_gives_what_is_there(tmp_path):
    stamps = np.arange(200) / 100
    values = np.arange(400.0).reshape(-1, 2)
    eeg = stream("Amp", "EEG", 100, stamps, values, ["Cz", "Pz"], "V")
    whole = write_xdf(tmp_path / "a.xdf", eeg, markers(stamps[::20])).read_bytes()
    assert read_recording(tmp_path / "a.xdf").warnings == []
    lengths = []
    for size in range(1200, len(whole), 23):
        (tmp_path / "cut.xdf").write_bytes(whole[:size])
        recording = read_recording(tmp_path / "cut.xdf")
        lengths.append(recording.raw.n_times)
        assert "cut off" in recording.warnings[0]
        assert np.array_equal(recording.raw.get_data().T, values[: lengths[-1]])
        assert samples(recording) == list(range(0, 200, 20))[: len(recording.events)]
    assert lengths == sorted(lengths)
    assert lengths[-1] == 200


def test_microvolts_become_volts_and_a_missing_unit_is_asked_for(tmp_path):
    stamps = np.arange(100) / 100
    assert read_recording(write_xdf(tmp_path / "a.xdf", signal(stamps))).raw.get_data() == pytest.approx(5e-5)
    path = write_xdf(tmp_path / "b.xdf", signal(stamps, unit=None))
    with pytest.raises(StateSpanError, match="--unit"):
        read_recording(path).require_unit()
    raw = read_recording(path, AmplifierSettings(unit="uV")).raw
    assert raw.copy().pick(["Pz"]).crop(0.5).load_data(verbose="error").get_data() == pytest.approx(5e-5)


def test_trigger_lines_and_numeric_markers(tmp_path):
    stamps, line = np.arange(100) / 100, np.repeat([0, 64, 0, 3, 0], 20)
    streams = (
        stream("Amp", "EEG", 100, stamps, np.column_stack([line, line]), ["Cz", "TRIGGER"], "microvolts"),
        stream("Box", "Trigger", 100, stamps, np.roll(line, 5)[:, None]),
        stream("Numbers", "Markers", 0, [0.9, 0.95], np.array([[7], [7]])),
    )
    recording = read_recording(write_xdf(tmp_path / "a.xdf", *streams))
    assert samples(recording) == [20, 25, 60, 65, 90, 95]
    assert [event.code for event in recording.events] == [64, 64, 3, 3, 7, 7]


def test_synthetic_label(tmp_path):
    stamps = np.arange(100) / 100
    assert read_recording(
        write_xdf(tmp_path / "a.xdf", signal(stamps, extra="<synthetic>true</synthetic>"))
    ).synthetic
    assert not read_recording(write_xdf(tmp_path / "b.xdf", signal(stamps))).synthetic
