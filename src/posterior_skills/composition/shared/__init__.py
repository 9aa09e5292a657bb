"""What `combine` and `tension` both need: the axes that posteriors share, and densities over them."""
