"""The five papers' experiments, rebuilt by repeated cross-validation. Published figures are in brackets."""
