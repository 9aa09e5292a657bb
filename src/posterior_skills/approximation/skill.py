"""The sample approximation skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="posterior-sample-approximation",
        operations={
            "fit": "approximation.fit:FIT",
            "sample": "approximation.sample:SAMPLE",
            "compare": "approximation.api.compare:COMPARE",
        },
        self_test="approximation.selftest:self_test",
        api=(
            "approximation.fit:fit_posterior",
            "approximation.fit:fit_affine_posterior",
            "approximation.sample:sample_posterior",
            "approximation.model_file:read_model",
            "approximation.api.compare:compare_posteriors",
        ),
        requires=("matplotlib",),
    ),
)
