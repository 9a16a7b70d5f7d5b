"""The packages whose versions can change a fit's numbers. A cluster's workers import this module to report theirs."""

import platform
from importlib.metadata import version

# A run is neither resumed nor sent to a worker under other versions of these.
NUMERICAL_PACKAGES = ("gastudy", "numpy", "scipy", "scikit-learn", "deap")


def package_versions() -> dict[str, str]:
    """The versions of Python and of the packages that results depend on."""
    packages = {name: version(name) for name in (*NUMERICAL_PACKAGES, "pandas")}
    return {"python": platform.python_version()} | packages
