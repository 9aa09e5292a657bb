"""The groups of statistics that suit an x, computed as they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.gaps import Imputer, fit_imputer
from posterior_skills.approximation.neural.layout import Layout
from posterior_skills.approximation.neural.scaling import Scaling, fit_scaling, joined
from posterior_skills.approximation.neural.summaries import moments, spectra, views
from posterior_skills.approximation.neural.summaries.peaks import (
    Peak,
    ScaleSpace,
    best_step,
    in_order_of_place,
    white_noise_contrasts,
)

MAX_SIGNALS = 3  # Of several channels, the first few are searched for peaks and tones, and their mean too.
MAX_POOLED_CHANNELS = 8
MIN_LENGTH = 16  # Of a series or an image, in entries, for it to be treated as one.
MAX_PEAKS, MAX_TONES = 3, 2
TYPICAL_CELLS = 300_000  # From which typical sizes are found.


@dataclass(frozen=True)
class ScaledGrid:
    """x in its layout, with one scale for each channel so that its entries can be compared.

    Attributes
    ----------
    centre, spread
        Of each scaled entry over the simulations.
    typical_contrasts, typical_amplitudes
        For each signal, the size at each level or frequency where there is no peak. An image has no tones.
    """

    layout: Layout
    scaling: Scaling
    centre: Floats
    spread: Floats
    imputer: Imputer
    typical_contrasts: Floats
    typical_amplitudes: Floats

    def values(self, x: Floats) -> Floats:
        """Rows of x (n, dx) as (n, channels, ...), still with their gaps."""
        return self.scaling.scale_rows(x[:, self.scaling.kept]).reshape(len(x), *self.layout.index.shape)

    def deviations(self, values: Floats) -> Floats:
        """Those values less their mean over the simulations, with the gaps filled."""
        centred = values.reshape(len(values), -1) - self.centre
        return self.imputer(centred.T).T.reshape(values.shape)

    def spectrum(self, x: Floats) -> Floats:
        """The log band powers of the first few channels of rows of x, (bands, n)."""
        channels = self.deviations(self.values(x)).swapaxes(0, 1)[:MAX_SIGNALS]
        return np.hstack([spectra.log_band_powers(channel) for channel in channels]).T

    def view(self, name: str, values: Floats) -> Floats:
        """One of `view_names` for scaled values (n, channels, ...)."""
        if name in (views.DENSITY, views.JOINT_DENSITY, views.PROFILE):
            ends = self.scaling.scale_rows(np.stack([self.scaling.minimum, self.scaling.maximum]))
            low, high = ends.reshape(2, *self.layout.index.shape)
            return views.of_events(name, (values - low) / (high - low))
        return views.of_deviations(name, self.deviations(values))

    def view_names(self) -> list[str]:
        """The other forms of x that may show more; none if it is short."""
        shape = self.layout.index.shape
        return views.view_names(shape) if np.prod(shape[1:]) >= MIN_LENGTH else []

    def view_group_names(self) -> list[str]:
        """The groups that seldom help, and so are only tried briefly at first."""
        names, are_series = [], self.layout.index.ndim == 2
        for view in self.view_names():
            kinds = ["maxima-1", "minima-1"]
            if are_series and view in (views.MAGNITUDE, views.DENSITY, views.PROFILE):
                kinds += ["tones-1", "step"]
            names += [f"{kind}:{view}" for kind in kinds]
        return [*names, "step:0"] if names and are_series else names

    def group_names(self) -> list[str]:
        """Each name is a kind of statistic, and after a colon the channel, signal or view it describes."""
        channels, *shape = self.layout.index.shape
        names = [f"order:{channel}" for channel in range(min(channels, MAX_POOLED_CHANNELS))]
        if channels > 1:
            names += ["joint_moments:0", "cross_moments:0"]
        if np.prod(shape) < MIN_LENGTH:
            return names
        kinds = ["bands", *_peak_kinds("maxima", MAX_PEAKS), *_peak_kinds("minima", MAX_PEAKS)]
        if len(shape) == 1:
            names.append("autoregression:0")
            kinds += ["volatility", *_peak_kinds("tones", MAX_TONES)]
        return names + [f"{kind}:{signal}" for signal in range(len(self.typical_contrasts)) for kind in kinds]


def _peak_kinds(kind: str, most: int) -> list[str]:
    """The strongest one, two or more in the order of their places; or the second strongest alone."""
    return [f"{kind}-{count}" for count in range(1, most + 1)] + [f"{kind}-second"]


def _signals(deviations: Floats) -> list[Floats]:
    signals = list(deviations.swapaxes(0, 1)[:MAX_SIGNALS])
    return signals if len(signals) == 1 else [*signals, deviations.mean(axis=1)]


def fit_grid(layout: Layout, x: Floats) -> ScaledGrid:
    """Fit to some training rows (n, dx)."""
    scaling = joined([fit_scaling(x, channel.ravel(), shared=True) for channel in layout.index])
    values = scaling.scale_rows(x[:, scaling.kept])
    observed = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1).astype(np.float32)
    centre = np.nansum(values, axis=0) / observed
    if layout.exchangeable:
        centre = centre.reshape(len(layout.index), -1).mean(axis=1).repeat(layout.index[0].size)
    imputer = fit_imputer(np.ascontiguousarray((values - centre).T))
    deviations = imputer((values - centre).T).T
    spread = np.abs(deviations).mean(axis=0)
    spread = np.maximum(spread, 0.05 * spread.mean() + 1e-12)
    sample = deviations[: max(TYPICAL_CELLS // len(centre), 30)].reshape(-1, *layout.index.shape)
    evened = _signals(sample / spread.reshape(layout.index.shape))
    contrasts = np.stack([ScaleSpace(signal).typical_contrasts() for signal in evened])
    amplitudes = np.empty((0, 0), np.float32)
    if layout.index.ndim == 2:
        amplitudes = np.stack([spectra.typical_amplitudes(signal) for signal in _signals(sample)])
    return ScaledGrid(layout, scaling, centre, spread, imputer, contrasts, amplitudes)


class GridStatistics:
    """The named groups for some rows of x. What several of them need is computed once."""

    def __init__(self, grid: ScaledGrid, x: Floats, names: Sequence[str]) -> None:
        self._grid, self._names, self._values = grid, names, grid.values(x)
        self._peaks: dict[tuple[str, int], list[Peak]] = {}
        self._views: dict[str, Floats] = {}
        self._spaces: dict[int, ScaleSpace] = {}

    @cached_property
    def _deviations(self) -> Floats:
        return self._grid.deviations(self._values)

    @cached_property
    def _signals(self) -> list[Floats]:
        return _signals(self._deviations)

    def __getitem__(self, name: str) -> Floats:
        """Shape (n, statistics)."""
        kind, subject = name.split(":")
        if not subject.isdigit():
            return self._of_view(kind, subject)
        part, trials = int(subject), self._values.reshape(*self._values.shape[:2], -1)
        plain: dict[str, Callable[[], Floats]] = {
            "order": lambda: moments.order_statistics(trials[:, part]),
            "joint_moments": lambda: moments.joint_moments(trials),
            "cross_moments": lambda: moments.cross_moments(trials),
            "autoregression": lambda: moments.autoregression(trials),
            "volatility": lambda: moments.volatility(self._signals[part]),
            "step": lambda: best_step(self._signals[part]),
            "bands": lambda: spectra.log_band_powers(self._signals[part]),
        }
        if kind in plain:
            return plain[kind]()
        family, which = kind.split("-")
        peaks = self._find(family, part)
        return peaks[1].features if which == "second" else in_order_of_place(peaks[: int(which)])

    def _of_view(self, kind: str, name: str) -> Floats:
        if name not in self._views:
            self._views[name] = self._grid.view(name, self._values)
        view = self._views[name]
        if kind == "step":
            return best_step(view)
        if kind == "tones-1":
            return spectra.tones(view, spectra.falling_amplitudes(view.shape[1]), 1)[0].features
        sign = 1 if kind == "maxima-1" else -1
        return ScaleSpace(view).peaks(white_noise_contrasts(view.shape[1:]), sign, 1)[0].features

    def _find(self, family: str, signal: int) -> list[Peak]:
        if (family, signal) not in self._peaks:
            numbers = {"1": 1, "2": 2, "3": 3, "second": 2}
            count = max(
                count for which, count in numbers.items() if f"{family}-{which}:{signal}" in self._names
            )
            if family == "tones":
                found = spectra.tones(self._signals[signal], self._grid.typical_amplitudes[signal], count)
            else:
                sign = 1 if family == "maxima" else -1
                found = self._space(signal).peaks(self._grid.typical_contrasts[signal], sign, count)
            self._peaks[family, signal] = found
        return self._peaks[family, signal]

    def _space(self, signal: int) -> ScaleSpace:
        if signal not in self._spaces:
            evened = self._deviations / self._grid.spread.reshape(self._deviations.shape[1:])
            self._spaces[signal] = ScaleSpace(_signals(evened)[signal])
        return self._spaces[signal]
