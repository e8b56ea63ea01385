"""Tells scikit-build-core the package's dependencies: only the portable wheel has one."""

from collections.abc import Mapping


def dynamic_metadata(settings: Mapping[str, bool], _project: object) -> dict[str, list[str]]:
    # The least version is the backend ABI of the nanobind that requirements.txt pins.
    return {"dependencies": ["nanobind-backend>=1.0"] if settings["portable"] else []}
