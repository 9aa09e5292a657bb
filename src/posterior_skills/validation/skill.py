"""The recovery validation skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="recovery-validation",
        operations={"validate": "validation.operations:VALIDATE"},
        self_test="validation.selftest:self_test",
        api=("validation.api:validate",),
        # A replay needs whatever the run needed.
        requires=("astropy", "filelock", "h5py", "matplotlib", "pint", "pyyaml", "scipy"),
    ),
)
