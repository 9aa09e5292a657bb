"""The model ``auto``: an ensemble of conditional density networks, written in NumPy.

From the bottom up: `heads`, `network`, `optimiser` and `training` make one network; `screening`, `scaling`
and `features` prepare x for it; `proposal` describes where theta was drawn; `estimator` multiplies the
networks into a posterior, `powers` weighs them, and `ensemble` runs the whole fit.

Arrays that a network sees are float32 with the simulations along the last axis, so that NumPy's inner loops
are long. A constant that is given no derivation or source was chosen empirically.
"""
