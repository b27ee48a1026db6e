"""Bayesian quantile regression of a rating."""
