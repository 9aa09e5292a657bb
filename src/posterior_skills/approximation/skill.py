"""The sample approximation skill."""

from posterior_skills.catalog import Skill

SKILLS = (
    Skill(
        name="posterior-sample-approximation",
        operations={"fit": "approximation.fit:FIT"},
        self_test="approximation.selftest:self_test",
        api=("approximation.fit:fit_affine_posterior",),
    ),
)
