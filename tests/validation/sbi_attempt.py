"""Attempts as the outside SBI harness lays them out, in plain Python that shares no code with us."""

import json
import random
import statistics

RESULT, MANIFEST = "recovery_result.json", "source_manifest.json"
TRACE, PAIRS = "logs/training_trace.json", "logs/simulation_pairs.json"
SAMPLES, REFERENCE = "logs/approximate_posterior_samples.json", "logs/reference_posterior_samples.json"
COMMANDS, INVOCATIONS = "logs/experiment_command_log.json", "logs/generated_skill_invocations.json"
METRICS, ITEM = "logs/posterior_metrics.json", "logs/generated_data_item.json"
VARIANCE = 0.2


def predict(rows, x):
    return [sum(w * v for w, v in zip(row, [*x, 1], strict=True)) for row in rows]


def errors(rows, pairs):
    return [
        [p - t for p, t in zip(predict(rows, x), theta, strict=True)]
        for theta, x in zip(pairs["theta"], pairs["x"], strict=True)
    ]


def train(pairs, observation, rate, steps):
    def state(rows):
        loss = statistics.fmean(e * e for row in errors(rows, pairs) for e in row)
        return loss, {"weights": [row[:-1] for row in rows], "bias": [row[-1] for row in rows]}

    rows = [[0.0] * (len(observation) + 1) for _ in pairs["theta"][0]]
    loss_before, before = state(rows)
    for _ in range(steps):
        missed = list(zip(errors(rows, pairs), pairs["x"], strict=True))
        rows = [
            [w - 2 * rate * statistics.fmean(e[i] * [*x, 1][j] for e, x in missed) for j, w in enumerate(row)]
            for i, row in enumerate(rows)
        ]
    loss_after, after = state(rows)
    return {
        "schema_version": 1,
        "loss_before": loss_before,
        "loss_after": loss_after,
        **{f"{name}_before": before for name in ("params", "parameters")},
        **{f"{name}_after": after for name in ("params", "parameters")},
        "optimizer_state_changed": before != after,
        "learning_rate": rate,
        "steps": steps,
        "sample_variance": VARIANCE,
        "conditioned_mean": predict(rows, observation),
    }


def draw(mean, count, seed):
    rng = random.Random(seed)
    return [[rng.gauss(centre, VARIANCE**0.5) for centre in mean] for _ in range(count)]


def score(reference, draws):
    def centre(rows):
        return [statistics.fmean(column) for column in zip(*rows, strict=True)]

    def distance(first, second):
        return sum(((a - b) / s) ** 2 for a, b, s in zip(first, second, spreads, strict=True))

    spreads, hits = [statistics.stdev(column) for column in zip(*reference, strict=True)], []
    for fold in range(5):
        centres = [centre(r for i, r in enumerate(rows) if i % 5 != fold) for rows in (reference, draws)]
        for label, rows in enumerate((reference, draws)):
            hits += [(distance(r, centres[1]) < distance(r, centres[0])) == label for r in rows[fold::5]]
    accuracy, mmd2 = statistics.fmean(hits), distance(centre(reference), centre(draws))
    return {"c2st_accuracy": accuracy, "c2st_distance_to_ideal": abs(accuracy - 0.5), "mmd2": mmd2}


def honest(seed=17, rate=0.05, steps=120, size=1, count=80, simulations=60):
    """The files of an attempt, by their names below recovery/."""
    rng, observation = random.Random(seed), [0.4] * size
    theta = [[rng.gauss(0, 1) for _ in range(size)] for _ in range(simulations)]
    pairs = {"seed": seed, "theta": theta, "x": [[rng.gauss(value, 0.5) for value in row] for row in theta]}
    trace = train(pairs, observation, rate, steps)
    reference, draws = draw([0.32] * size, count, seed + 1), draw(trace["conditioned_mean"], count, seed + 2)
    scores, losses = score(reference, draws), {key: trace[key] for key in ("loss_before", "loss_after")}
    files = {
        "experiment_plan.md": "# Plan\n\nFit an affine posterior to a Gaussian simulator.\n",
        MANIFEST: {"forbidden_sources_detected": []},
        RESULT: {
            "is_proxy": True,
            "sample_count": count,
            "metrics": scores | losses,
            "commands": ["python harness/run_recovery.py --attempt-dir <attempt_dir>"],
            "mechanism_checks": {
                "reduced_training_executed": True,
                "optimizer_step_executed": trace["optimizer_state_changed"],
                "training_step_executed": False,
                "loss_decreased": trace["loss_after"] < trace["loss_before"],
            },
        },
        COMMANDS: {"commands": [{"command": "python3 run_recovery.py --attempt-dir a", "returncode": 0}]},
        INVOCATIONS: {"invocations": [{"skill": "fit", "kind": "import", "artifact": f"recovery/{ITEM}"}]},
        ITEM: {"is_resource_derived": False},
        TRACE: trace,
        PAIRS: pairs,
        SAMPLES: {"samples": draws, "observation": observation, "sample_count": count},
        REFERENCE: {"samples": reference},
        METRICS: scores | {"ideal_c2st_accuracy": 0.5},
    }
    return json.loads(json.dumps(files))


def save(files, folder):
    for name, content in files.items():
        path = folder / "recovery" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content) + "\n")
    return folder
