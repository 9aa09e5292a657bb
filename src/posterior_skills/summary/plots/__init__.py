"""Figures of a summary. Only `selection` loads without matplotlib."""

from posterior_skills.errors import Notice

NO_CHAINS = Notice(
    "no_chains",
    "The draws are no Markov chain, so they have no trace or rank plot.",
    "Plot a corner instead.",
)
