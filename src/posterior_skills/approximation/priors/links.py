"""Increasing functions that bring one parameter to about unit spread, with tails that networks can learn."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

MAX_EXPONENT = 700  # exp overflows a little beyond it.
_SMALLEST, _BELOW_ONE = 1e-300, 1 - 2.0**-53  # They keep the logarithms finite at a bound.


class LinkKind(IntEnum):
    """The function g of a `Link`. The values are stored."""

    LINEAR = 0
    LOG = 1
    LOGIT = 2
    ASINH = 3
    ANGLE = 4  # The identity, but for whole turns: the seam is put opposite the link's centre.


class Link(NamedTuple):
    """score = (g((theta − origin) / width) − centre) / scale.

    >>> Link(LinkKind.LOG, scale=2).forward(np.exp([0.0, 4.0])).tolist()
    [0.0, 2.0]
    """

    kind: LinkKind = LinkKind.LINEAR
    origin: float = 0.0
    width: float = 1.0
    centre: float = 0.0
    scale: float = 1.0

    def forward(self, theta: Floats) -> Floats:
        """The scores of these values."""
        ratio = (theta - self.origin) / self.width
        match self.kind:
            case LinkKind.LOG:
                ratio = np.log(ratio.clip(_SMALLEST, None))
            case LinkKind.LOGIT:
                ratio = ratio.clip(_SMALLEST, _BELOW_ONE)
                ratio = np.log(ratio) - np.log1p(-ratio)
            case LinkKind.ASINH:
                ratio = np.arcsinh(ratio)
            case LinkKind.ANGLE:
                ratio = ratio - np.round(ratio - self.centre)
        return (ratio - self.centre) / self.scale

    def inverse(self, scores: Floats) -> Floats:
        """The values that have these scores."""
        ratio = self.centre + self.scale * scores
        match self.kind:
            case LinkKind.LOG:
                ratio = np.exp(ratio.clip(-MAX_EXPONENT, MAX_EXPONENT))
            case LinkKind.LOGIT:
                ratio = np.exp(-np.logaddexp(0, -ratio))
            case LinkKind.ASINH:
                ratio = np.sinh(ratio.clip(-MAX_EXPONENT, MAX_EXPONENT))
            case LinkKind.ANGLE:
                ratio = ratio % 1
        return self.origin + self.width * ratio

    def log_slope(self, theta: Floats) -> Floats:
        """log (d score / d theta)."""
        ratio, slope = (theta - self.origin) / self.width, np.zeros(theta.shape)
        match self.kind:
            case LinkKind.LOG:
                slope = -np.log(ratio.clip(_SMALLEST, None))
            case LinkKind.LOGIT:
                ratio = ratio.clip(_SMALLEST, _BELOW_ONE)
                slope = -np.log(ratio) - np.log1p(-ratio)
            case LinkKind.ASINH:
                slope = -np.log(np.hypot(1, ratio))
        return slope - float(np.log(self.width) + np.log(self.scale))

    def rescaled(self, centre: float, scale: float) -> "Link":
        """The link whose scores are (score − centre) / scale."""
        return self._replace(centre=self.centre + self.scale * centre, scale=self.scale * scale)
