"""The summarization skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="posterior-summarization",
        operations={"summarize": "summary.operations:SUMMARIZE"},
        self_test="summary.selftest:self_test",
        api=(
            "summary.api.summarize:summarize_results",
            "summary.api.summarize:summarize_results_file",
            "summary.api.catalog:summarize_catalog",
            "summary.api.paper:plot_posterior",
            "summary.api.paper:tabulate_posteriors",
            "summary.api.result:ResultsSummary",
            "io.samplers.read:read_results_file",
        ),
        requires=("astropy", "h5py", "matplotlib", "pyyaml", "scipy"),
    ),
)
