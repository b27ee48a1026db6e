"""Models of ordered outcomes: one rater's, or several raters' together."""
