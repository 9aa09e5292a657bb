"""The Python interface: `posteriors` takes any posterior, and `gaussians` a mean and a covariance."""
