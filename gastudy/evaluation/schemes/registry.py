"""The schemes that a config can name. A new one takes its own file and a mention here."""

from gastudy.evaluation.schemes.centres import Centres
from gastudy.evaluation.schemes.cross_validation import CrossValidation
from gastudy.evaluation.schemes.external import External
from gastudy.evaluation.schemes.holdout import Holdout
from gastudy.evaluation.schemes.scheme import Scheme

SCHEMES: dict[str, type[Scheme]] = {scheme.name: scheme for scheme in (CrossValidation, Holdout, External, Centres)}


def _scheme_keys() -> dict[str, str | None]:
    """Each key of any scheme, with the name of the scheme that it implies, or None if it implies none."""
    implied_scheme: dict[str, str | None] = {}
    for name, scheme in SCHEMES.items():
        for key in scheme.model_fields:
            implied_scheme[key] = name if key in scheme.implied_by else None
    return implied_scheme


SCHEME_KEYS = _scheme_keys()
