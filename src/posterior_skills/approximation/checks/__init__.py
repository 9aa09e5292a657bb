"""Checks of past runs.

float32 training and Metropolis steps amplify rounding, so a replay matches only on the same kind of machine.
These checks hold on any: they start from the stored weights and draws, and allow for Monte Carlo error.
"""
