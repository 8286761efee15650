"""Tracing a prediction to the training rows that made it."""

from nearkin.explain.territory import Territory, survey

__all__ = ["Territory", "survey"]
