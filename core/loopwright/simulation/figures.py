"""The figures of a step response. One function serves simulated and measured curves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from loopwright.diagram.netlist import Floats

BAND = 0.02
_VIEW_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 3000)


def _figure(label: str, unit: str, method: str) -> Any:
    return field(default=None, metadata={"label": label, "unit": unit, "method": method})


@dataclass(frozen=True)
class StepFigures:
    """A figure is None where the response does not have it."""

    overshoot_percent: float | None = _figure(
        "Overshoot", "%", "How far the peak passes the final value, as a share of the final value."
    )
    peak_seconds: float | None = _figure("Peak", "s", "When the peak comes, if the response overshoots.")
    rise_seconds: float | None = _figure("Rise", "s", "From 10% to 90% of the final value.")
    settling_seconds: float | None = _figure(
        "Settling", "s", "From when on the response stays within 2% of its final value."
    )
    steady_error_percent: float | None = _figure(
        "Steady error", "%", "The reference less the final value, as a share of the reference."
    )
    drift_per_second: float | None = _figure(
        "Drift", "/s", "The slope of a straight line fitted to the last third of the response."
    )


def drift(times: Floats, values: Floats) -> float:
    tail = slice(-max(len(times) // 3, 2), None)
    centred = times[tail] - times[tail].mean()
    return float(centred @ (values[tail] - values[-1]) / (centred @ centred))


def resting_value(values: Floats) -> float | None:
    """Where a curve has come to rest. None if its last third still swings or creeps by more than the band."""
    tail = values[-max(len(values) // 3, 2) :]
    level = float(tail[-len(tail) // 4 :].mean())
    return level if np.ptp(tail) <= BAND * max(abs(level), 1e-6 * np.abs(values).max()) else None


def hovering(values: Floats) -> tuple[float, float] | None:
    """The level round which a curve's last third keeps swinging, and how far. None unless that is under a fifth."""
    tail = values[-max(len(values) // 3, 2) :]
    level = float(tail.mean())
    reach, shift = float(np.abs(tail - level).max()), abs(tail[len(tail) // 2 :].mean() - level)
    return (level, reach) if BAND * abs(level) / 2 < reach < 0.2 * abs(level) and shift < 0.1 * reach else None


def step_info(times: Floats, values: Floats, final: float | None, reference: float | None = None) -> StepFigures:
    """The figures of a response that starts from 0 and tends to `final`, or to no known value."""
    slope = drift(times, values)
    error = None if final is None or not reference else 100 * (reference - final) / reference
    if final is None or abs(final) <= 1e-6 * np.abs(values).max():
        return StepFigures(steady_error_percent=error, drift_per_second=slope)

    shares = values / final
    top = int(shares.argmax())
    overshoots = shares[top] > max(1, shares[-1]) + 1e-4
    start, end = rise_times(times, values, final)
    # Seen backwards in time, settling is the first moment that the curve leaves the band.
    leaves = _first_reach(times[::-1], np.abs(shares - 1)[::-1], BAND)
    settling = float(times[0]) if leaves is None else leaves
    # A curve that only just entered the band may be on its way through it.
    settled = settling <= 0.8 * times[-1]
    return StepFigures(
        overshoot_percent=100 * float(shares[top] - 1) if overshoots else 0.0 if settled else None,
        peak_seconds=float(times[top]) if overshoots else None,
        rise_seconds=None if start is None or end is None else end - start,
        settling_seconds=settling if settled else None,
        steady_error_percent=error,
        drift_per_second=slope,
    )


def rise_times(times: Floats, values: Floats, final: float) -> tuple[float | None, float | None]:
    """When a response first reaches 10% and 90% of its final value."""
    return _first_reach(times, values / final, 0.1), _first_reach(times, values / final, 0.9)


def _first_reach(times: Floats, values: Floats, level: float) -> float | None:
    index = int((values >= level).argmax())
    if values[index] < level:
        return None
    around = slice(max(index - 1, 0), index + 1)
    return float(np.interp(level, values[around], times[around]))


def seconds_worth_showing(times: Floats, values: Floats) -> float:
    """A round length of time that holds the whole transient, or a runaway's first swings."""
    sizes = np.abs(values)
    if sizes.max() > 1e3 and sizes.argmax() > 0.8 * len(sizes) and sizes[: len(sizes) // 50 + 2].max() < 30:
        return float(times[max(int((sizes > 30).argmax()), 1)])
    level, reach = hovering(values) or (values[-1], 0.0)
    moving = np.flatnonzero(np.abs(values - level) > max(0.01 * sizes.max(), 1.3 * reach))
    needed = 1.3 * times[moving[-1]] if len(moving) else times[-1]
    return float(min(next((length for length in _VIEW_SECONDS if length >= needed), np.inf), times[-1]))
