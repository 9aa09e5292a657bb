"""A catalogue: many posteriors summarised one by one, a row each."""
