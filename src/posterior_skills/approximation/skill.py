"""The sample approximation skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="posterior-sample-approximation",
        operations={
            "fit": "approximation.operations:FIT",
            "sample": "approximation.operations:SAMPLE",
            "propose": "approximation.operations:PROPOSE",
            "compare": "approximation.operations:COMPARE",
        },
        self_test="approximation.selftest:self_test",
        api=(
            "approximation.api.fit:fit_posterior",
            "approximation.api.fit:fit_affine_posterior",
            "approximation.api.sample:sample_posterior",
            "approximation.api.propose:propose_simulations",
            "approximation.api.catalog:sample_catalog",
            "approximation.api.density:posterior_log_density",
            "approximation.api.model_file:read_model",
            "approximation.api.compare:compare_posteriors",
        ),
        requires=("matplotlib",),
    ),
)
