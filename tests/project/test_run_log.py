"""Long logs: read in slices, cached, and sketched."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopwright.errors import LoopwrightError
from loopwright.metrics.stretches import Stretches
from loopwright.project import run_log
from loopwright.project.run import Run
from loopwright.project.traces import Overlay, Viewing
from made_runs import append, made_run

LOSS = "loss/generator"


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(run_log, "SLICE_BYTES", 500)
    monkeypatch.setattr(run_log, "WORTH_CACHING_BYTES", 500)


def state(run):
    series = {name: np.array(run.series(name)).tolist() for name in run.names()}
    return series, run.step, run.sample_steps, run.changes, dict(run.events)


def test_slices_and_the_cache_give_what_one_reading_gives(tmp_path, small_slices, monkeypatch):
    run = made_run(tmp_path / "run", np.arange(100), sampled=(10, 90))
    kick, change = {"step": 40, "event": "kick", "size": 2}, {"step": 50, "event": "set", "values": {"opt_g.lr": 1}}
    append(run, kick, {"step": 50, "event": "resume"}, change, {LOSS: 7, "step": 51})
    before = run.series(LOSS)[1]
    run.refresh()
    assert before.tolist() == list(range(100))
    assert run.series(LOSS)[1].tolist() == [*range(50), 7]
    assert state(run)[1:] == (51, [10], [(50, {"opt_g.lr": 1})], {"kick": [(40, {"size": 2})]})

    sliced = Run(run.folder.path, whole=False)
    assert 0 < sliced.step < 20
    while sliced.log.bytes_left:
        sliced.refresh(whole=False)
    assert state(sliced) == state(run)

    sliced.log.cache().join()
    append(run, {"step": 52, LOSS: 8})
    run.refresh()
    parsed, parse = [], run_log._parse
    monkeypatch.setattr(run_log, "_parse", lambda lines: parsed.extend(lines) or parse(lines))
    assert state(Run(run.folder.path)) == state(run)
    assert len(parsed) == 1


@pytest.mark.parametrize("fault", ["empty", "cut", "flipped", "foreign"])
def test_a_bad_cache_is_passed_over(tmp_path, small_slices, fault):
    run, other = made_run(tmp_path / "run", np.arange(50)), made_run(tmp_path / "other", np.arange(50)[::-1])
    for one in (run, other):
        one.log.cache().join()
    good = run.folder.cache_file.read_bytes()
    flipped = good.replace(np.float64(49).tobytes(), np.float64(48).tobytes())
    faults = {"empty": b"", "cut": good[:-200], "flipped": flipped, "foreign": other.folder.cache_file.read_bytes()}
    run.folder.cache_file.write_bytes(faults[fault])
    assert state(Run(run.folder.path)) == state(run)


@pytest.mark.parametrize("line", ["[1]", '{"loss": 1}', '{"step": 4, "loss": "x"}', '{"step": 4},{"step": 5}', "{"])
def test_a_damaged_line_is_named(tmp_path, line):
    log = made_run(tmp_path / "run", [1, 2, 3]).folder.log_file
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n") + b"\n")
    assert Run(log.parent).step == 3
    log.write_bytes(log.read_bytes() + line.encode() + b"\n")
    with pytest.raises(LoopwrightError, match="line 5 is damaged"):
        Run(log.parent)


@given(st.lists(st.floats(0, 1e300) | st.sampled_from([np.nan, np.inf, 1e-310]), min_size=1, max_size=70))
def test_every_stretch_agrees_with_numpy(numbers):
    values = np.array(numbers)
    starts, stops = np.triu_indices(len(values) + 1)
    stretches = Stretches(values)
    parts = [values[start:stop][np.isfinite(values[start:stop])] for start, stop in zip(starts, stops, strict=True)]
    expected = [(part.mean(), part.min(), part.max()) if len(part) else [np.nan] * 3 for part in parts]
    found = np.column_stack([stretches.means(starts, stops), *stretches.extremes(starts, stops)])
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-320)


def test_smoothing_is_a_centred_mean_and_no_spike_is_lost(tmp_path):
    values = np.random.default_rng(0).normal(size=5000)
    values[3210] = 99
    run = made_run(tmp_path / "run", values)
    smooth = Overlay([run], LOSS, Viewing(smoothing=0.01)).traces[run, LOSS]
    x, y, _ = smooth.sketch(smooth.grid(5000))
    assert (smooth.window, x.tolist(), y[0]) == (51, list(range(1, 5001)), values[0])
    np.testing.assert_allclose(y[25:-25], np.convolve(values, np.ones(51) / 51, "valid"), atol=1e-12)
    for log_x in (False, True):
        raw = Overlay([run], LOSS, Viewing(smoothing=0, log_x=log_x)).traces[run, LOSS]
        x, y, _ = raw.sketch(raw.grid(100))
        assert (len(x) <= 200, x[0], x[-1], y.min(), y.max()) == (True, 1, 5000, values.min(), 99)


def test_time_goes_both_ways_and_on_past_the_end(tmp_path):
    run, viewing = made_run(tmp_path / "run", np.ones(10), pace=2), Viewing(by_time=True)
    append(run, {"step": 20, "seconds": 80})
    run.refresh()
    steps, seconds = [0, 0.5, 3, 15, 20, 30], [0, 1, 6, 50, 80, 120]
    assert viewing.x_of(run, steps) == pytest.approx(seconds)
    assert viewing.steps_at(run, np.array(seconds)) == pytest.approx(steps)
