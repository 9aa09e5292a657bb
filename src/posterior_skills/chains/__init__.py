"""From a sampler's files to weighted draws with a verdict."""
