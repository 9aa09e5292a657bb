"""The roles that a column can have, and the names under which samplers write their bookkeeping."""

import re
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from posterior_skills.posterior.names import SECTION_MARK


class Role(StrEnum):
    """What a column of a table of draws holds. The values are those that a caller may declare."""

    PARAMETER = "parameter"
    IGNORE = "ignore"
    WEIGHT = "weight"
    LOG_WEIGHT = "log_weight"
    CHAIN = "chain"
    WALKER = "walker"
    STEP = "step"
    LOG_POSTERIOR = "log_posterior"
    MINUS_LOG_POSTERIOR = "minus_log_posterior"
    LOG_LIKELIHOOD = "log_likelihood"
    LOG_PRIOR = "log_prior"
    DIVERGENT = "divergent"
    WARMUP = "warmup"
    IDENTIFIER = "identifier"  # Of a row. It declares their order only if it counts.
    ACCEPTANCE = "acceptance"
    LOG_TARGET = "log_target"  # A log density on an unconstrained scale, or over more than these columns.
    LOG_APPROXIMATION = "log_approximation"  # The log density of a variational or Laplace approximation.
    LIVE_POINTS = "live_points"
    NESTED_LEVEL = "nested_level"  # The prior volume or the birth likelihood of a nested run's point.
    LOG_EVIDENCE = "log_evidence"  # As accumulated up to each row.
    LOG_EVIDENCE_ERROR = "log_evidence_error"
    OLD_WEIGHT = "old_weight"  # These four are of the run that an importance sampler reweighted.
    OLD_LOG_WEIGHT = "old_log_weight"
    OLD_LOG_POSTERIOR = "old_log_posterior"
    OLD_LOG_PRIOR = "old_log_prior"


WEIGHT_ROLES = (Role.WEIGHT, Role.LOG_WEIGHT, Role.OLD_WEIGHT, Role.OLD_LOG_WEIGHT)
LOG_WEIGHT_ROLES = (Role.LOG_WEIGHT, Role.OLD_LOG_WEIGHT)
NESTED_ROLES = (Role.LIVE_POINTS, Role.NESTED_LEVEL)  # Only a nested run has these.
DENSITY_ROLES = (Role.LOG_POSTERIOR, Role.MINUS_LOG_POSTERIOR, Role.LOG_LIKELIHOOD)


class Vocabulary(NamedTuple):
    """The names of one sampler's columns, spelt as `plain_name` gives them.

    Attributes
    ----------
    required_columns
        The names count only in a table that has all the columns of one of these sets. If there are no sets,
        they count in any table.
    names
        Those of each role, the preferred first.
    """

    sampler: str
    required_columns: tuple[str, ...]
    names: dict[Role, str]


# The first vocabulary that counts for a table and has a name decides its role.
VOCABULARIES = (
    Vocabulary(
        "Turing",
        ("hamiltonianenergy", "numericalerror", "nomstepsize", "isaccept", "iteration chain logjoint"),
        {
            Role.DIVERGENT: "numericalerror",
            Role.ACCEPTANCE: "acceptancerate",
            Role.LOG_POSTERIOR: "logjoint",
            Role.LOG_TARGET: "logdensity lp",
            Role.IGNORE: "nsteps isaccept hamiltonianenergy hamiltonianenergyerror maxhamiltonianenergyerror "
            "treedepth stepsize nomstepsize isadapt",
        },
    ),
    Vocabulary(
        "NumPyro",
        ("potentialenergy diverging", "acceptprob numsteps", "acceptprob diverging", "meanacceptprob"),
        {
            Role.ACCEPTANCE: "acceptprob",
            Role.LOG_TARGET: "potentialenergy",
            Role.IGNORE: "numsteps meanacceptprob energy adaptstatestepsize",
        },
    ),
    Vocabulary(
        "PyMC or ArviZ",
        ("diverging lp", "diverging treedepth", "diverging nsteps", "maxenergyerror", "stepsizebar"),
        {
            Role.ACCEPTANCE: "acceptancerate meantreeaccept",
            Role.LOG_TARGET: "lp modellogp",
            Role.WARMUP: "tune",
            Role.IGNORE: "energy energyerror maxenergyerror treedepth depth nsteps treesize stepsize "
            "stepsizebar stepsizenom perfcounterdiff perfcounterstart processtimediff indexintrajectory "
            "largesteigval smallesteigval reachedmaxtreedepth divergences",
        },
    ),
    Vocabulary(
        "UltraNest",
        ("insertorder logvol",),
        {Role.LOG_EVIDENCE: "logz", Role.LOG_EVIDENCE_ERROR: "logzerr", Role.IGNORE: "insertorder"},
    ),
    Vocabulary(
        "dynesty",
        ("logwt logvol", "logwt logz", "importanceweights logz", "logz logzerr logl", "samplesu"),
        {
            Role.LOG_EVIDENCE: "logz",
            Role.LOG_EVIDENCE_ERROR: "logzerr",
            Role.LIVE_POINTS: "samplesn",
            Role.IGNORE: "samplesu samplesid samplesit samplesbatch samplesbound information ncall scale "
            "bound bounditer blob proposalstats batchnlive batchbounds batchloglbounds",
        },
    ),
    Vocabulary("nautilus", ("logw logl",), {Role.LOG_WEIGHT: "logw", Role.IGNORE: "blobs"}),
    Vocabulary(
        "anesthetic",
        ("logl nlive", "loglbirth", "weights logp logl chain"),
        {Role.LOG_POSTERIOR: "logp", Role.IGNORE: "insertion"},
    ),
    # The densities of these two are also over a tree, which is not among the columns.
    Vocabulary("MrBayes", ("gen lnl", "gen lnlike"), {Role.STEP: "gen", Role.IGNORE: "lnpr lnprior"}),
    Vocabulary(
        "BEAST or RevBayes",
        ("state joint", "state posterior", "state likelihood", "posterior likelihood prior"),
        {
            Role.STEP: "state sample",
            Role.LOG_TARGET: "joint posterior",
            Role.IGNORE: "prior likelihood treelikelihood",
        },
    ),
    Vocabulary(
        "Stan",
        (),
        {
            Role.CHAIN: "chain__",
            Role.STEP: "iter__ draw__",
            Role.LOG_TARGET: "lp__",
            Role.ACCEPTANCE: "acceptstat__",
            Role.DIVERGENT: "divergent__ ndivergent__",
            Role.LOG_APPROXIMATION: "logg__ logq__ lpapprox__",
        },
    ),
    Vocabulary(
        "R's posterior",
        (),
        {
            Role.CHAIN: ".chain",
            Role.STEP: ".iteration .draw",
            Role.LOG_WEIGHT: ".logweight",
            Role.IGNORE: ".row",
        },
    ),
    Vocabulary(
        "any sampler",
        (),
        {
            Role.LOG_POSTERIOR: "post logpost logposterior lnpost lnposterior logprob lnprob logprobability "
            "lnprobability logjoint logp lnp lp",
            Role.MINUS_LOG_POSTERIOR: "minuslogpost minuslogposterior neglogpost",
            Role.LOG_PRIOR: "prior logprior lnprior",
            Role.LOG_LIKELIHOOD: "like loglike loglikelihood lnlike lnlikelihood loglik logl lnl",
            Role.WEIGHT: "weight weights multiplicity sampleweight sampleweights importanceweight "
            "importanceweights posteriorweight posteriorweights",
            Role.LOG_WEIGHT: "logweight logweights lnweight lnweights logwt logw",
            Role.OLD_WEIGHT: "oldweight",
            Role.OLD_LOG_WEIGHT: "oldlogweight",
            Role.OLD_LOG_POSTERIOR: "oldpost",
            Role.OLD_LOG_PRIOR: "oldprior",
            Role.WALKER: "walker walkerid",
            Role.CHAIN: "chain chainid chainindex chainnumber",
            Role.STEP: "draw iteration iter step",
            Role.IDENTIFIER: "index idx id row sample level0",
            Role.DIVERGENT: "divergent diverging",
            Role.WARMUP: "warmup iswarmup",
            Role.LIVE_POINTS: "nlive",
            Role.NESTED_LEVEL: "loglbirth logvol",
            Role.IGNORE: "oldlike minuslogprior chi2 temperedpost",
        },
    ),
)
# A parameter may well have one of these names. Astronomers write logP for a period.
_EVERYDAY_WORDS = re.compile(
    "weights?|logweight|multiplicity|chain|walker|step|post|prior|like|posterior|likelihood|joint|state"
    "|energy|depth|scale|bound|information|insertion|tune|logz|logvol|chi2"
)
_SHORT_LOGARITHMS = frozenset(("logp", "lnp", "lp", "logl", "lnl", "logw"))
_PERIODS = ("logP", "lnP")  # In this letter case, nearly always a period, unless beside a sampler's columns.
_IGNORED_STARTS = ("chi2__", "minuslogprior_")  # Cobaya's terms of the likelihood and the prior.
_IDENTIFIER_ENDS = ("_id", " id", "_index")
_PUNCTUATION = str.maketrans("", "", " _-.")


class UsualRole(NamedTuple):
    """The role that a name suggests, the sampler that uses it so, and its rank in preference."""

    role: Role
    sampler: str = "any sampler"
    rank: int = 0


def plain_name(name: str) -> str:
    """A name without case and punctuation, apart from the marks by which Stan and R reserve a name.

    >>> [plain_name(name) for name in ("Log Weight", ".log_weight", "accept_stat__")]
    ['logweight', '.logweight', 'acceptstat__']
    """
    start = "." if name.startswith(".") else ""
    end = "__" if name.endswith("__") else ""
    return start + name.lower().translate(_PUNCTUATION) + end


def is_everyday(name: str) -> bool:
    """Whether a parameter might have this name too."""
    return bool(_EVERYDAY_WORDS.fullmatch(plain_name(name))) or is_short_logarithm(name)


def is_short_logarithm(name: str) -> bool:
    """Whether this is a name such as ``logL``, which may be a likelihood or a luminosity."""
    return plain_name(name) in _SHORT_LOGARITHMS


def usual_roles(names: Collection[str]) -> dict[str, UsualRole]:
    """The role that each of a table's names suggests beside the others, if it suggests any.

    >>> list(usual_roles(["mass", "energy"])), list(usual_roles(["mass", "energy", "lp", "diverging"]))
    ([], ['energy', 'lp', 'diverging'])
    """
    # The elements of a vector, such as samples_u[0], go by the vector's name.
    stems = {name: plain_name(name.partition("[")[0]) for name in names if SECTION_MARK not in name}
    known, sampler_specific = _known_names(set(stems.values()))
    roles = {}
    for name, stem in stems.items():
        usual = known.get(stem) or _role_by_pattern(name)
        if usual is None or ("[" in name and usual.role is not Role.IGNORE):
            continue
        is_period = name in _PERIODS and stem not in sampler_specific
        is_second_spin = stem == "chi2" and "chi1" in stems.values()
        if not is_period and not is_second_spin:
            roles[name] = usual
    return roles


def _known_names(present: set[str]) -> tuple[dict[str, UsualRole], set[str]]:
    """The names that count beside these, and those of them that are of one sampler only."""
    known: dict[str, UsualRole] = {}
    sampler_specific = set()
    for vocabulary in VOCABULARIES:
        if vocabulary.required_columns and not any(
            present.issuperset(each.split()) for each in vocabulary.required_columns
        ):
            continue
        for role, names in vocabulary.names.items():
            for name in names.split():
                known.setdefault(name, UsualRole(role, vocabulary.sampler, len(known)))
                if vocabulary.required_columns:
                    sampler_specific.add(name)
    return known, sampler_specific


def _role_by_pattern(name: str) -> UsualRole | None:
    lower = name.lower()
    if lower.endswith("__") or lower.startswith(_IGNORED_STARTS):
        return UsualRole(Role.IGNORE)
    if lower.startswith("unnamed: ") or lower.endswith(_IDENTIFIER_ENDS):
        return UsualRole(Role.IDENTIFIER)
    return None


def role_of(name: str) -> Role | None:
    """The role that a column of this name usually has, whatever the other columns are."""
    usual = usual_roles([name]).get(name)
    return usual.role if usual else None
