"""The recovery validation skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="recovery-validation",
        operations={"validate": "validation.validate:VALIDATE"},
        self_test="validation.selftest:self_test",
        api=("validation.validate:validate",),
        # A replay needs whatever the run needed.
        requires=("astropy", "filelock", "h5py", "matplotlib", "pint", "pyyaml", "scipy"),
    ),
)
