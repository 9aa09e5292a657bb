"""Run the `sbi` package with its defaults: peer.py NPE|NLE|CNN TASK_FOLDER OBSERVATION_COUNT OUTPUT.npy.

CNN is NPE with the package's convolutional embedding, in two dimensions for the task `image`.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from sbi import inference
from sbi.neural_nets import posterior_nn
from sbi.neural_nets.embedding_nets import CNNEmbedding
from sbi.utils import BoxUniform


def torch_prior(stated):
    values = {
        key: torch.tensor(value).float()
        for key, value in stated.items()
        if key != "kind" and None not in value
    }
    if stated["kind"] == "uniform":
        return BoxUniform(values["low"], values["high"])
    if stated["kind"] == "gaussian":
        return torch.distributions.MultivariateNormal(values["mean"], values["covariance"])
    return torch.distributions.Independent(
        torch.distributions.LogNormal(values["log_mean"], values["log_sd"]), 1
    )


def main(method, folder, count, output):
    torch.manual_seed(0)
    pairs = np.load(folder / "simulations.npz")
    theta, x = (torch.tensor(pairs[key]).float() for key in ("theta", "x"))
    prior = torch_prior(json.loads((folder / "prior.json").read_text()))
    if method == "CNN":
        embedding = CNNEmbedding((16, 16) if folder.name == "image" else (x.shape[1],))
        trainer = inference.NPE(prior, posterior_nn("maf", embedding_net=embedding), show_progress_bars=False)
    else:
        trainer = getattr(inference, method)(prior, show_progress_bars=False)
    trainer.append_simulations(theta, x).train()
    posterior = trainer.build_posterior()
    observations = torch.tensor(np.load(folder / "reference.npz")["observations"][:count]).float()
    np.save(
        output, [posterior.sample((10_000,), x=row, show_progress_bars=False).numpy() for row in observations]
    )


if __name__ == "__main__":
    arguments = sys.argv[1], Path(sys.argv[2]).resolve(), int(sys.argv[3]), Path(sys.argv[4]).resolve()
    with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs):  # sbi writes logs where it runs.
        main(*arguments)
