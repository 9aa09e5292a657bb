"""Readers of samplers' output. Each gives a `SamplePosterior` of the rows as the sampler wrote them."""
