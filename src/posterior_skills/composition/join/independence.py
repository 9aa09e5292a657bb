"""Whether posteriors may be joined as independent, and the provenance of the result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.axes import require_distinct
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.names import SECTION_MARK
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.trust import worst

_DUPLICATE_HINT = (
    "Joining does not combine two estimates of one quantity. If they are different quantities, rename "
    "one with `adapt --rename OLD=NEW`. If they are the same, use `combine`."
)


def joined_provenance(blocks: Sequence[Posterior], assume_independent: bool) -> Provenance:
    """The worst verdict, and all receipts and sources. Blocks that share an axis or a source are refused."""
    if not blocks:
        raise InputError("no_blocks", "There is nothing to join.", "Give at least one posterior.")
    require_distinct((axis for block in blocks for axis in block.axes), _DUPLICATE_HINT)
    related = pairs_with_shared_source(blocks)
    if related and not assume_independent:
        message = f"Blocks {listing(related)} descend from the same posterior, so they are not independent."
        hint = "Take those axes in one `adapt`, which keeps their correlation, or add --assume-independent."
        raise InputError("shared_lineage", message, hint)
    receipt = {
        "operation": "join",
        "blocks": [block.names for block in blocks],
        "assumed_independent_despite_lineage": [list(pair) for pair in related],
    }
    return merged_provenance(blocks).after(receipt)


def merged_provenance(blocks: Sequence[Posterior]) -> Provenance:
    """The worst verdict, if any has one, and all receipts and sources."""
    verdicts = [block.provenance.trust for block in blocks]
    return Provenance(
        trust=worst(verdicts) if any(verdicts) else None,
        receipts=tuple(earlier for block in blocks for earlier in block.provenance.receipts),
        lineage=tuple(dict.fromkeys(source for block in blocks for source in block.provenance.lineage)),
    )


def pairs_with_shared_source(blocks: Sequence[Posterior]) -> list[tuple[int, int]]:
    """Blocks are numbered from 1, as a user counts them."""
    blocks_by_source: dict[str, list[int]] = defaultdict(list)
    for number, block in enumerate(blocks, start=1):
        for source in set(block.provenance.lineage):
            blocks_by_source[source].append(number)
    return sorted({pair for numbers in blocks_by_source.values() for pair in combinations(numbers, 2)})


def overlap_notices(blocks: Sequence[Posterior]) -> Iterator[Notice]:
    """A warning if blocks seem to hold one quantity under two names, or one dropped what another brings."""
    # For each name without its section and letter case, how each block that has or had it spells it.
    spellings: dict[str, dict[int, str]] = defaultdict(dict)
    for number, block in enumerate(blocks):
        for name in (*_dropped_names(block), *block.names):
            spellings[name.split(SECTION_MARK)[-1].casefold()][number] = name
    kept = {name for block in blocks for name in block.names}
    shared = [set(by_block.values()) for by_block in spellings.values() if len(by_block) > 1]
    if suspects := [" and ".join(sorted(names)) for names in shared if names & kept]:
        message = f"More than one block has or had what may be the same quantity: {listing(suspects)}."
        hint = "If so, this is no combined estimate: use `combine` to update one block with another."
        yield Notice("possibly_same_quantity", message, hint)


def _dropped_names(block: Posterior) -> Iterator[str]:
    for receipt in block.provenance.receipts:
        dropped = receipt.get("dropped_axes")
        if isinstance(dropped, list):  # A document may hold any receipt.
            yield from map(str, dropped)
