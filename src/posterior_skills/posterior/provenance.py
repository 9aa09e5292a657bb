"""Where a posterior came from, and what has been done to it."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.posterior.trust import Trust


class NewReceipt(dict[str, Any]):
    """A receipt made in this process, as opposed to one that a document brought with it."""


class Provenance(NamedTuple):
    """Where a posterior came from.

    Attributes
    ----------
    trust
        The verdict so far, or None if nothing has judged it.
    receipts
        What was done to it, oldest first; each names its ``operation``.
    lineage
        Stable ids of its sources. Posteriors that share one are not independent.
    """

    trust: Trust | None = None
    receipts: tuple[JsonObject, ...] = ()
    lineage: tuple[str, ...] = ()

    def after(self, receipt: JsonObject) -> "Provenance":
        """The same provenance, one step later."""
        return self._replace(receipts=(*self.receipts, NewReceipt(receipt)))


def source_id(names: Sequence[str], *arrays: Any) -> str:
    """A lineage id from the content of a source, so that it survives moving and renaming the file."""
    digest = hashlib.sha256("\0".join(names).encode(errors="replace"))
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return digest.hexdigest()[:16]
