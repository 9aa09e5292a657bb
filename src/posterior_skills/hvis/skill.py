"""The streaming skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="streaming-hvis",
        group="hvis",
        operations={
            "init": "hvis.starting:INIT",
            "add": "hvis.operations:ADD",
            "status": "hvis.operations:STATUS",
            "extend": "hvis.operations:EXTEND",
            "refresh": "hvis.operations:REFRESH",
            "plot": "hvis.operations:PLOT",
        },
        self_test="hvis.selftest:self_test",
        api=(
            "hvis.api:StreamingHvis",
            "hvis.api:htsne",
            "hvis.placement:place_in_atlas",
            "hvis.fitting:fit_mixture",
            "hvis.model_json:as_mixture",
            "hvis.model_json:mixture_to_json",
        ),
        requires=("filelock", "matplotlib"),
    ),
)
