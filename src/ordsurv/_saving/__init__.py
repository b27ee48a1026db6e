"""Fitted models as JSON files, which run no code when they are opened."""
