"""The two kinds of `Posterior` as one type, which a type checker can narrow from the one to the other."""

from typing import TypeAlias

from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.samples import SamplePosterior

AnyPosterior: TypeAlias = GaussianPosterior | SamplePosterior
