"""Which steps a state folder keeps.

An add stores only its own records, so a refresh gathers the recent ones from several steps. At regular
intervals a step is a *checkpoint*, which stores them all. The steps before a checkpoint can then be deleted.
"""

from dataclasses import dataclass, replace

DEFAULT_KEEP_STEPS = 32
CHECKPOINT_INTERVAL = 16
"""Shorter writes the recent records more often, and longer keeps more files. It is part of the format."""


@dataclass(frozen=True, kw_only=True)
class Retention:
    """What is kept as of one step. Step 0 always is, so that init can be replayed.

    Attributes
    ----------
    keep_steps
        At least this many of the latest calls can be replayed.
    oldest_step
        The steps from this one on are kept.
    checkpoints_from
        The first step that could be a checkpoint. Release 0.1.0 wrote none.
    """

    keep_steps: int = DEFAULT_KEEP_STEPS
    oldest_step: int = 0
    checkpoints_from: int = 0

    def is_checkpoint(self, number: int) -> bool:
        """Whether the step of this number stores all the recent records, even if it is an add."""
        return number >= self.checkpoints_from and number % CHECKPOINT_INTERVAL == 0

    def keeps(self, number: int) -> bool:
        """Whether the step of this number is kept."""
        return number == 0 or number >= self.oldest_step

    def at_step(self, number: int) -> "Retention":
        """What is kept once the step of this number is current.

        >>> Retention(keep_steps=32).at_step(100).oldest_step
        64
        """
        oldest_wanted = number - self.keep_steps
        checkpoint = oldest_wanted - oldest_wanted % CHECKPOINT_INTERVAL
        if checkpoint > self.oldest_step and self.is_checkpoint(checkpoint):
            return replace(self, oldest_step=checkpoint)
        return self
