"""Five simulators of other kinds than those in `simulators`, written after the estimator was designed."""

import numpy as np
from scipy import special
from simulators import Curve, Task


def columns(theta):
    return np.atleast_2d(theta).T[:, :, None]


class Orbit(Curve):
    """A star's radial velocity at 60 uneven times, from a planet on an eccentric orbit."""

    names, low, high = ["frequency", "amplitude", "eccentricity", "phase"], [2, 2, 0, 0], [12, 6, 0.6, 1]
    times, noise, start = np.sort(np.random.default_rng(2).uniform(-0.5, 0.5, 60)), 1.0, 60_000

    def mean(self, theta):
        frequency, amplitude, eccentricity, phase = columns(theta)
        mean_anomaly = anomaly = 2 * np.pi * (frequency * self.times + phase)
        for _ in range(5):  # Newton's method on Kepler's equation.
            anomaly = anomaly - (anomaly - eccentricity * np.sin(anomaly) - mean_anomaly) / (
                1 - eccentricity * np.cos(anomaly)
            )
        return amplitude * (1 - eccentricity**2) * np.cos(anomaly) / (1 - eccentricity * np.cos(anomaly))


class Microlensing(Curve):
    """A point lens's light curve in magnitudes over 400 nights, of which three in ten are clouded out."""

    names, low, high = (
        ["peak_time", "duration", "impact", "baseline"],
        [0.2, 0.01, 0.1, 17],
        [0.8, 0.08, 1, 19],
    )
    times, noise = np.linspace(0, 1, 400), 0.08

    def mean(self, theta):
        peak_time, duration, impact, baseline = columns(theta)
        squares = impact**2 + ((self.times - peak_time) / duration) ** 2
        return baseline - 2.5 * np.log10((squares + 2) / np.sqrt(squares * (squares + 4)))

    def simulate(self, theta, rng):
        x = super().simulate(theta, rng)
        return np.where(rng.random(x.shape) < 0.3, np.nan, x)


class Telegraph(Task):
    """An ion channel that opens and closes at random, recorded with noise for 300 steps."""

    names, low, high = ["opening", "closing", "noise"], [0.02, 0.02, 0.2], [0.3, 0.3, 0.6]
    start, sweeps = 6000, 4

    def simulate(self, theta, rng):
        opening, closing, noise = theta.T
        is_open, states = np.zeros(len(theta), bool), []
        for _ in range(300):
            is_open = is_open ^ (rng.random(len(theta)) < np.where(is_open, closing, opening))
            states.append(is_open)
        return np.transpose(states) + noise[:, None] * rng.standard_normal((len(theta), 300))

    def loglik(self, theta, x):
        opening, closing, noise = theta.T
        chance, total = 0, -len(x) * np.log(noise)
        for value in x:  # The forward algorithm.
            chance = chance * (1 - closing) + (1 - chance) * opening
            if_open = chance * np.exp(-0.5 * ((value - 1) / noise) ** 2)
            either = if_open + (1 - chance) * np.exp(-0.5 * (value / noise) ** 2)
            chance, total = if_open / either, total + np.log(either)
        return total


class Ring(Task):
    """40 noisy points on a circle, given as (40, 2)."""

    names, low, high = ["x", "y", "radius", "scatter"], [-2, -2, 0.5, 0.1], [2, 2, 2, 0.4]

    def simulate(self, theta, rng):
        x, y, radius, scatter = columns(theta)
        angles = rng.uniform(0, 2 * np.pi, (len(x), 40))
        points = np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], axis=2)
        return points + scatter[..., None] * rng.standard_normal(points.shape)

    def loglik(self, theta, points):
        x, y, radius, scatter = columns(theta)
        distances = np.hypot(points[:, 0] - x, points[:, 1] - y)
        bessel = np.log(special.i0e(distances * radius / scatter**2))
        return (bessel - 0.5 * ((distances - radius) / scatter) ** 2 - 2 * np.log(scatter)).sum(axis=1)


class RandomField(Task):
    """A periodic Gaussian field on 24 × 24 pixels, with a broken power law for its spectrum."""

    names, low, high = ["log_amplitude", "slope", "knee"], [-1, 1, 1], [1, 4, 6]
    wavenumbers, start = np.hypot(*np.meshgrid(*[np.fft.fftfreq(24, 1 / 24)] * 2)).ravel(), 8000

    def power(self, theta):
        log_amplitude, slope, knee = columns(theta)
        return np.exp(2 * log_amplitude) * (1 + (self.wavenumbers / knee) ** 2) ** (-slope / 2)

    def simulate(self, theta, rng):
        roots = np.sqrt(self.power(theta)).reshape(-1, 24, 24)
        return np.fft.ifft2(roots * np.fft.fft2(rng.standard_normal(roots.shape))).real

    def loglik(self, theta, x):
        power, periodogram = self.power(theta), np.abs(np.fft.fft2(x, norm="ortho")).ravel() ** 2
        return -0.5 * (np.log(power) + periodogram / power).sum(axis=1)


UNSEEN = {
    "orbit": Orbit(),
    "microlensing": Microlensing(),
    "telegraph": Telegraph(),
    "ring": Ring(),
    "random_field": RandomField(),
}
