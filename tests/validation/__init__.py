"""Tests of the validator, and the honest and forged evidence that they use."""
