"""The versions that CI tries as the oldest are the lower bounds that users are promised."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_oldest_requirements_are_the_lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    required = [re.split("[,;]", line)[0] for line in project["dependencies"]] + extras["dask"]
    pins = (ROOT / ".ci/oldest-requirements.txt").read_text("utf-8")
    tried = {f"{name}>={version}" for name, version in re.findall(r"(?m)^(\S+)==(\S+)", pins)}
    assert set(required) <= tried <= {*required, *extras["test"]}
