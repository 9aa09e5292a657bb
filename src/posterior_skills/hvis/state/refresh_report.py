"""What a refresh did. It stands apart so that a reply can be written without loading the code that fits."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

ModelUpdate: TypeAlias = Literal["explicit", "stream_em"]
ReferenceSource: TypeAlias = Literal["unchanged", "rescored", "recent_arrivals", "supplied"]


@dataclass(frozen=True, kw_only=True, eq=False)
class RefreshReport:
    """What a refresh did.

    Attributes
    ----------
    alignment_residual_rms, alignment_scale
        How far the landmarks lie from where they were once the new layout is aligned, and its scale factor.
    atlas_spread
        The standard deviation of the old coordinates, to judge that distance by.
    model_updated
        "explicit" for a supplied model, "stream_em" for an M-step, or None.
    n_stream_obs_consumed
        The arrivals that the M-step took in.
    reference
        Where the reference came from: "unchanged", "rescored", "recent_arrivals" or "supplied".
    """

    alignment_residual_rms: float
    alignment_scale: float
    atlas_spread: float
    model_updated: ModelUpdate | None
    n_stream_obs_consumed: float
    reference: ReferenceSource
