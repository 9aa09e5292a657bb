"""The schema adaptation and joining skills."""

from posterior_skills.contract.registry import Skill

_TYPES = (
    "composition.api.schema:PosteriorSchema",
    "composition.adapt.receipt:AdaptationReceipt",
    "composition.api.gaussians:SchematizedPosterior",
)
# Either skill also reads samplers' files, and can reduce draws to a Gaussian.
_REQUIRES = ("astropy", "h5py", "pyyaml", "scipy")

SKILLS = (
    Skill(
        name="posterior-schema-adaptation",
        operations={
            "adapt": "composition.operations:ADAPT",
            "export": "composition.api.export_operation:EXPORT",
        },
        self_test="composition.selftest:adaptation_test",
        api=(
            "composition.api.adapting:adapt_posterior",
            "composition.api.exporting:export_posterior",
            "composition.api.joining:join_posteriors",
            "composition.api.gaussians:adapt",
            "composition.api.gaussians:join_independent",
            *_TYPES,
        ),
        requires=(*_REQUIRES, "pint"),
    ),
    Skill(
        name="posterior-joining",
        operations={
            "join": "composition.operations:JOIN",
            "combine": "composition.operations:COMBINE",
            "tension": "composition.operations:TENSION",
        },
        self_test="composition.selftest:joining_test",
        api=(
            "composition.api.joining:join_posteriors",
            "composition.api.combining:combine_posteriors",
            "composition.api.tension:posterior_tension",
            "composition.api.gaussians:join_independent",
            *_TYPES,
        ),
        requires=(*_REQUIRES, "pint"),
    ),
)
