"""The packages whose versions can change a fit's numbers."""

import platform
from importlib.metadata import version

NUMERICAL_PACKAGES = ("gastudy", "numpy", "scipy", "scikit-learn", "deap")


def package_versions() -> dict[str, str]:
    """The versions of Python and of the packages that results depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in (*NUMERICAL_PACKAGES, "pandas")}
