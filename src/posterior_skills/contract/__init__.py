"""The call contract: how an operation is declared, run, answered and receipted."""
