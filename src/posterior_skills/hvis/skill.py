"""The streaming skill."""

from posterior_skills.contract.registry import Skill

SKILLS = (
    Skill(
        name="streaming-hvis",
        group="hvis",
        operations={
            "init": "hvis.operations.commands:INIT",
            "add": "hvis.operations.commands:ADD",
            "status": "hvis.operations.commands:STATUS",
            "acknowledge": "hvis.operations.commands:ACKNOWLEDGE",
            "extend": "hvis.operations.commands:EXTEND",
            "refresh": "hvis.operations.commands:REFRESH",
            "plot": "hvis.operations.commands:PLOT",
        },
        self_test="hvis.selftest:self_test",
        api=(
            "hvis.api.saved:init_stream",
            "hvis.api.saved:add_to_stream",
            "hvis.api.saved:stream_status",
            "hvis.api.saved:acknowledge_stream",
            "hvis.api.saved:extend_stream",
            "hvis.api.saved:refresh_stream",
            "hvis.api.saved:plot_stream",
            "hvis.api.in_memory:StreamingHvis",
            "hvis.api.functions:htsne",
            "hvis.api.functions:place_in_atlas",
            "hvis.api.mixtures:fit_mixture",
            "hvis.api.mixtures:as_mixture",
            "hvis.api.mixtures:mixture_to_json",
        ),
        requires=("astropy", "filelock", "h5py", "matplotlib", "pyyaml"),
    ),
)
