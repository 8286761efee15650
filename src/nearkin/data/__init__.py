"""A small table to try the command line on. README.md in this folder credits its source."""

from pathlib import Path

IRIS = Path(__file__).with_name("iris.csv")
