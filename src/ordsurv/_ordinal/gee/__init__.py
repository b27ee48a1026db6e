"""Repeated ratings in clusters, by estimating equations."""
