"""Warnings that point at the user's line, however deep in nearkin they arise."""

import sys
import warnings
from types import FrameType


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == "nearkin":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, level)
