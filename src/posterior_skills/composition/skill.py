"""The schema adaptation and joining skills."""

from posterior_skills.contract.registry import Skill

_TYPES = (
    "posterior.axes:AxisSpec",
    "composition.schema:PosteriorSchema",
    "composition.receipt:AdaptationReceipt",
    "composition.api:SchematizedPosterior",
)
# Either skill also reads samplers' files, and can reduce draws to a Gaussian.
_REQUIRES = ("astropy", "h5py", "pyyaml", "scipy")

SKILLS = (
    Skill(
        name="posterior-schema-adaptation",
        operations={"adapt": "composition.operations:ADAPT"},
        self_test="composition.selftest:adaptation_test",
        api=("composition.api:adapt", "composition.api:join_independent", *_TYPES),
        requires=(*_REQUIRES, "pint"),
    ),
    Skill(
        name="posterior-joining",
        operations={"join": "composition.operations:JOIN"},
        self_test="composition.selftest:joining_test",
        api=("composition.api:join_independent", *_TYPES),
        requires=_REQUIRES,
    ),
)
