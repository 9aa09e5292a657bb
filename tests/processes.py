"""Random processes whose statistics are known on paper."""

import numpy as np
from scipy import signal


def autoregressive(rng, shape, memory, start=None):
    """Unit normal chains, (chains, steps), whose autocorrelation time is (1 + memory) / (1 - memory)."""
    noise = rng.standard_normal(shape) * np.sqrt(1 - memory**2)
    noise[..., 0] = rng.standard_normal(shape[:-1]) if start is None else start
    return signal.lfilter([1], [1, -memory], noise)
