"""Simulators like those that users bring, each with a reference posterior. NumPy and SciPy only.

    task = TASKS["line"]
    task.prior                         # as `fit --prior` takes it
    theta = task.sample_prior(n, rng)  # (n, d)
    x = task.simulate(theta, rng)      # (n, dx)
    task.reference(x_obs, n, rng)      # (n, d) draws from the exact likelihood, in seconds
    task.observation(i)                # seeded (theta, x)

References are tempered SMC on the exact likelihood unless a task overrides `reference`.
All randomness comes from `rng`, apart from designs, which have fixed seeds.
"""

import zlib

import numpy as np
from scipy import special


def _columns(theta):
    return np.atleast_2d(theta).T[:, :, None]


def _pick(logw, n, rng):
    w = np.exp(logw - logw.max())
    cdf = np.cumsum(w)
    return rng.permutation(np.searchsorted(cdf, (np.arange(n) + rng.random()) / n * cdf[-1]))


class Task:
    """A uniform prior on a box. Subclasses give names, low, high, simulate and loglik."""

    start, particles, sweeps = 20000, 2000, 6

    @property
    def prior(self):
        return {"kind": "uniform", "low": list(self.low), "high": list(self.high)}

    def sample_prior(self, n, rng):
        return rng.uniform(self.low, self.high, (n, len(self.low)))

    def inside(self, theta):
        return ((theta >= self.low) & (theta <= self.high)).all(1)

    def observation(self, i):
        rng = np.random.default_rng([zlib.crc32(type(self).__name__.encode()), i])
        theta = self.sample_prior(1, rng)
        return theta[0], self.simulate(theta, rng)[0]

    def reference(self, x_obs, n, rng):
        x_obs, m = np.asarray(x_obs, float), max(n, self.particles)

        def loglik(theta):
            out, rows = np.full(len(theta), -np.inf), np.flatnonzero(self.inside(theta))
            with np.errstate(all="ignore"):
                for k in range(0, len(rows), 500):
                    out[rows[k : k + 500]] = self.loglik(theta[rows[k : k + 500]], x_obs)
            return np.where(np.isnan(out), -np.inf, out)

        theta = self.sample_prior(max(self.start, m), rng)
        ll = loglik(theta)
        theta, ll = theta[np.isfinite(ll)], ll[np.isfinite(ll)]
        beta, d = 0.0, theta.shape[1]
        while beta < 1:

            def ess(step, ll=ll):
                w = np.exp(step * (ll - ll.max()))
                return w.sum() ** 2 / (w @ w)

            lo, hi, want = 0.0, 1 - beta, 0.4 * min(m, len(ll))
            if ess(hi) >= want:
                lo, beta = hi, 1.0
            else:
                for _ in range(50):
                    mid = (lo + hi) / 2
                    lo, hi = (mid, hi) if ess(mid) >= want else (lo, mid)
                beta += lo
            rows = _pick(lo * ll, m, rng)
            theta, ll = theta[rows], ll[rows]
            for _ in range(self.sweeps * (3 if beta == 1 else 1)):  # differential evolution
                gamma = rng.choice([0.15, 0.5, 1.0], (m, 1)) * 2.38 / np.sqrt(2 * d)
                gamma[rng.random(m) < 0.1] = 1
                new = theta + gamma * (theta[rng.permutation(m)] - theta[rng.permutation(m)])
                new += 1e-3 * theta.std(0) * rng.standard_normal((m, d))
                new_ll = loglik(new)
                take = np.log(rng.random(m)) < beta * (new_ll - ll)
                theta[take], ll[take] = new[take], new_ll[take]
        return theta[:n]


class Curve(Task):
    """x is mean(theta) plus white noise. NaN entries of an observation are left out."""

    def simulate(self, theta, rng):
        mean = self.mean(theta)
        return mean + self.noise * rng.standard_normal(mean.shape)

    def loglik(self, theta, x):
        r = (self.mean(theta) - x)[:, np.isfinite(x)] / self.noise
        return -0.5 * np.einsum("ij,ij->i", r, r)


class Line(Curve):
    """An emission line on a flat continuum; 300 pixels."""

    names, low, high = ["position", "width", "height", "continuum"], [0.1, 0.005, 1, 0], [0.9, 0.03, 3, 1]
    t, noise = np.linspace(0, 1, 300), 0.3

    def mean(self, theta):
        p, w, h, c = _columns(theta)
        return c + h * np.exp(-0.5 * np.minimum(((self.t - p) / w) ** 2, 80))


class NarrowLine(Line):
    """A line 1.5 to 4 pixels wide among 1,000: any one pixel is rarely informative."""

    low, high, t = [0.05, 0.0015, 1, 0], [0.95, 0.004, 3, 1], np.linspace(0, 1, 1000)
    start = 40000


class Sinusoid(Curve):
    """100 uneven times; the phase is periodic."""

    names, low, high = ["frequency", "phase", "amplitude"], [1, -np.pi, 0.5], [20, np.pi, 2]
    t, noise, start = np.sort(np.random.default_rng(1).uniform(-0.5, 0.5, 100)), 0.5, 60000

    def mean(self, theta):
        f, phase, a = _columns(theta)
        return a * np.sin(2 * np.pi * f * self.t + phase)


class SinusoidLong(Sinusoid):
    """300 uneven times and up to 50 cycles."""

    high, noise, start = [50, np.pi, 2], 1.0, 100000
    t = np.sort(np.random.default_rng(1).uniform(-0.5, 0.5, 300))


class PhotoZ(Curve):
    """Eight fluxes of a galaxy whose Lyman and 4000 A breaks can be confused."""

    names, low, high = ["z", "log_flux", "age", "slope"], [0, 0.7, 0, -0.5], [5, 1.7, 1, 1.0]
    bands = np.log([3600, 4700, 6200, 7500, 8900, 10200, 12500, 16500])
    noise, particles, sweeps, start = 1.0, 6000, 10, 200000

    def mean(self, theta):
        z, log_flux, age, slope = _columns(theta)
        rest = self.bands - np.log1p(z)
        lyman = special.expit((rest - np.log(1150)) / 0.06)
        balmer = 1 - 0.9 * age * special.expit((np.log(4000) - rest) / 0.06)
        line = 1 + 0.5 * (1 - age) * np.exp(-0.5 * ((rest - np.log(6563)) / 0.06) ** 2)
        shape = lyman * balmer * line * np.exp(slope * (self.bands - self.bands[4]))
        return 10**log_flux * shape / shape[:, 4:5]


class Decay(Curve):
    """A damped oscillation at 20 times: the easy control."""

    names, low, high = ["amplitude", "rate", "omega", "offset"], [1, 0.2, 1, -1], [5, 1.5, 4, 1]
    t, noise = np.linspace(0, 4, 20), 0.2

    def mean(self, theta):
        a, k, w, c = _columns(theta)
        return c + a * np.exp(-k * self.t) * np.cos(w * self.t)


class Sharp(Decay):
    """Posterior sds near 1/1000 of the prior's."""

    noise = 0.001


class Missing(Decay):
    """A fifth of the entries are NaN, at random."""

    def simulate(self, theta, rng):
        x = super().simulate(theta, rng)
        return np.where(rng.random(x.shape) < 0.2, np.nan, x)


class Image(Curve):
    """A round source on 16 x 16 pixels."""

    names, low, high = ["x", "y", "size", "peak"], [2, 2, 0.8, 1], [13, 13, 2.5, 4]
    noise = 0.3

    def mean(self, theta):
        x, y, s, peak = _columns(theta)
        gx, gy = (np.exp(-0.5 * ((np.arange(16) - c) / s) ** 2) for c in (x, y))
        return peak * (gy[:, :, None] * gx[:, None, :]).reshape(len(x), -1)


class Race(Task):
    """Racing diffusion, the drift-diffusion model's exact cousin: 100 times, then 100 choices."""

    names, low, high = ["drift_0", "drift_1", "bound", "delay"], [0.5, 0.5, 0.5, 0.1], [4, 4, 2, 0.5]
    trials, start = 100, 8000

    def draw(self, theta, rng):
        v0, v1, b, delay = _columns(theta)
        t0, t1 = (rng.wald(b / v, b**2, (len(b), self.trials)) for v in (v0, v1))
        return delay + np.minimum(t0, t1), (t1 < t0).astype(float)

    def simulate(self, theta, rng):
        return np.hstack(self.draw(theta, rng))

    def unpack(self, x):
        return x[: self.trials], x[self.trials :]

    def loglik(self, theta, x):
        rt, choice = self.unpack(x)
        v0, v1, b, delay = _columns(theta)
        t, win, lose = rt - delay, np.where(choice > 0, v1, v0), np.where(choice > 0, v0, v1)
        s = np.sqrt(t)
        alive = special.ndtr((b - lose * t) / s) - np.exp(2 * b * lose) * special.ndtr(-(b + lose * t) / s)
        return (np.log(b * alive / (t * s)) - (b - win * t) ** 2 / (2 * t)).sum(1)


class RaceSigned(Race):
    """The same data as one number a trial: the time, signed by the choice."""

    def simulate(self, theta, rng):
        rt, choice = self.draw(theta, rng)
        return rt * (2 * choice - 1)

    def unpack(self, x):
        return np.abs(x[x != 0]), x[x != 0] > 0


class RaceVarying(RaceSigned):
    """20 to 100 signed trials, padded with zeros."""

    def simulate(self, theta, rng):
        x = super().simulate(theta, rng)
        return x * (np.arange(self.trials) < rng.integers(20, self.trials + 1, (len(x), 1)))


class GAndK(Task):
    """100 independent draws from the g-and-k distribution; the density is tabulated by inversion."""

    names, low, high = ["A", "B", "g", "k"], [0, 0.5, 0, 0], [5, 3, 3, 1]
    start, sweeps, z = 6000, 5, np.linspace(-6, 6, 121)

    def quantile(self, theta, z):
        a, b, g, k = _columns(theta)
        return a + b * (1 + 0.8 * np.tanh(g * z / 2)) * (1 + z * z) ** k * z

    def simulate(self, theta, rng):
        return self.quantile(theta, rng.standard_normal((len(theta), 100)))

    def loglik(self, theta, x):
        x = np.sort(x)
        z = np.array([np.interp(x, q, self.z, np.nan, np.nan) for q in self.quantile(theta, self.z)])
        _, b, g, k = _columns(theta)
        h, zz = np.tanh(g * z / 2), z * z
        slope = (1 + 0.8 * h) * (1 + 2 * k * zz / (1 + zz)) + 0.4 * g * z * (1 - h * h)
        return (-0.5 * zz - np.log(b * slope) - k * np.log1p(zz)).sum(1)


class MA2(Task):
    """200 steps, with the usual triangular prior; the likelihood is by banded Cholesky."""

    names, low, high, steps = ["ma1", "ma2"], [-2, -1], [2, 1], 200

    @property
    def prior(self):
        return {"low": self.low, "high": self.high}

    start, sweeps = 6000, 4

    def inside(self, theta):
        return (theta[:, 1] < 1) & (theta[:, 1] > np.abs(theta[:, 0]) - 1)

    def sample_prior(self, n, rng):
        u = np.sqrt(rng.random(n))
        return np.column_stack([2 * u * rng.uniform(-1, 1, n), 2 * u - 1])

    def simulate(self, theta, rng):
        a, b = _columns(theta)
        e = rng.standard_normal((len(a), self.steps + 2))
        return e[:, 2:] + a * e[:, 1:-1] + b * e[:, :-2]

    def loglik(self, theta, x):
        a, b = theta.T
        g0, g1 = 1 + a * a + b * b, a * (1 + b)
        v1, v2, e1, e2, last, total = np.inf, np.inf, 0, 0, 0, 0
        for value in x:
            l2 = b / v2
            l1 = (g1 - b * last) / v1
            v, e = g0 - l1 * (g1 - b * last) - l2 * b, value - l1 * e1 - l2 * e2
            total = total - 0.5 * (np.log(v) + e * e / v)
            v1, v2, e1, e2, last = v, v1, e, e1, l1
        return total


class Angle(Task):
    """20 von Mises directions, in radians. Observation 0 has its mean at the seam."""

    names, low, high = ["direction", "kappa"], [-np.pi, 1], [np.pi, 10]

    def simulate(self, theta, rng):
        return rng.vonmises(*_columns(theta), (len(theta), 20))

    def observation(self, i):
        if i:
            return super().observation(i)
        theta = np.array([[3.12, 4.0]])
        return theta[0], self.simulate(theta, np.random.default_rng(0))[0]

    def reference(self, x_obs, n, rng):
        theta = self.sample_prior(1_000_000, rng)
        (mu, kappa), total = theta.T, np.exp(1j * np.asarray(x_obs)).sum()
        ll = kappa * abs(total) * np.cos(mu - np.angle(total)) - 20 * (np.log(special.i0e(kappa)) + kappa)
        cell = np.array([0.002, 0.01])  # a jitter far under the posterior's width, so that no draws repeat
        return np.clip(theta[_pick(ll, n, rng)] + cell * rng.uniform(-1, 1, (n, 2)), self.low, self.high)


class ModelIndex(Task):
    """Are 50 values normal (0), Laplace (1) or Gumbel (2)? All have mean 0 and the same sd."""

    names, low, high = ["model", "sd"], [0, 0.5], [2, 2]

    @property
    def prior(self):
        return {"low": self.low, "high": self.high}

    def sample_prior(self, n, rng):
        return np.column_stack([rng.integers(0, 3, n), rng.uniform(0.5, 2, n)])

    def simulate(self, theta, rng):
        (k, sd), size, c = _columns(theta), (len(theta), 50), np.sqrt(6) / np.pi
        forms = [
            rng.normal(size=size),
            rng.laplace(0, 0.5**0.5, size),
            rng.gumbel(-np.euler_gamma * c, c, size),
        ]
        return sd * np.choose(k.astype(int), forms)

    def reference(self, x_obs, n, rng):
        sd, c = 0.5 + (np.arange(3000) + 0.5) / 2000, np.sqrt(6) / np.pi
        z = np.asarray(x_obs) / sd[:, None]
        u = z / c + np.euler_gamma
        ll = np.array(
            [
                -z * z / 2 - np.log(2 * np.pi) / 2,
                -(2**0.5) * abs(z) - np.log(2) / 2,
                -u - np.exp(-u) - np.log(c),
            ]
        )
        k, i = np.divmod(_pick((ll.sum(2) - 50 * np.log(sd)).ravel(), n, rng), 3000)
        return np.column_stack([k, sd[i] + rng.uniform(-0.5, 0.5, n) / 2000])


class Hierarchical(Task):
    """mu, log tau and 30 group means (centred), with 5 unit-noise values a group. The reference is exact."""

    names = ["mu", "log_tau"] + [f"group_{j}" for j in range(30)]

    @property
    def prior(self):
        return {"low": [None, -2] + [None] * 30, "high": [None, 1] + [None] * 30}

    def sample_prior(self, n, rng):
        mu, log_tau = rng.normal(0, 2, (n, 1)), rng.uniform(-2, 1, (n, 1))
        return np.hstack([mu, log_tau, mu + np.exp(log_tau) * rng.standard_normal((n, 30))])

    def simulate(self, theta, rng):
        return np.repeat(theta[:, 2:], 5, 1) + rng.standard_normal((len(theta), 150))

    def reference(self, x_obs, n, rng):
        y, grid = np.reshape(x_obs, (30, 5)).mean(1), -2 + (np.arange(3000) + 0.5) / 1000
        v = np.exp(2 * grid) + 0.2
        precision = 30 / v + 0.25
        mean = y.sum() / v / precision
        i = _pick(-15 * np.log(v) - np.log(precision) / 2 - y @ y / v / 2 + precision * mean**2 / 2, n, rng)
        mu, tau2 = rng.normal(mean[i], precision[i] ** -0.5)[:, None], np.exp(2 * grid[i])[:, None]
        var = 1 / (5 + 1 / tau2)
        groups = var * (5 * y + mu / tau2) + np.sqrt(var) * rng.standard_normal((n, 30))
        return np.hstack([mu, grid[i][:, None] + rng.uniform(-5e-4, 5e-4, (n, 1)), groups])


TASKS = {
    "decay": Decay(),
    "photoz": PhotoZ(),
    "line": Line(),
    "narrow_line": NarrowLine(),
    "sinusoid": Sinusoid(),
    "sinusoid_long": SinusoidLong(),
    "image": Image(),
    "sharp": Sharp(),
    "missing": Missing(),
    "race": Race(),
    "race_varying": RaceVarying(),
    "gandk": GAndK(),
    "ma2": MA2(),
    "angle": Angle(),
    "model_index": ModelIndex(),
    "hierarchical": Hierarchical(),
}
