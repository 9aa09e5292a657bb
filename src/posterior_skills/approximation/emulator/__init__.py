"""A likelihood for simulators whose output is a function of theta plus noise: spectra, curves and images.

The function is an adaptive sparse polynomial chaos expansion (Blatman and Sudret 2011). Being fitted by least
squares, it can be far more exact than a network, and it needs no order among the columns of x.

From the bottom up: `basis` gives functions of one parameter, and `expansion` sums their products; `search`
chooses those, with `candidates`, `least_squares` and `rotation`; `transform` evens out the noise, and `noise`
describes it; `likelihood` scores theta, `modes` finds where it scores best, and `fitting` runs the whole fit.
`trials` does the same for trials that carry their own covariates.
Simulations lie along the last axis. A constant that is given no derivation or source was chosen empirically.
"""
