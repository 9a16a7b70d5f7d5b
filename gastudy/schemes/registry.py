"""The schemes that a config can name. A new one takes its own file and one line here."""

from pkgutil import resolve_name

from gastudy.schemes.scheme import Scheme

_PLACES = (
    "gastudy.schemes.cross_validation:CrossValidation",
    "gastudy.schemes.holdout:Holdout",
    "gastudy.schemes.external:External",
    "gastudy.schemes.centres:Centres",
)
SCHEMES: dict[str, type[Scheme]] = {scheme.name: scheme for scheme in map(resolve_name, _PLACES)}
# Each key of any scheme, with the scheme that it implies, if it does.
SCHEME_KEYS = {
    key: name if key in scheme.implied_by else None for name, scheme in SCHEMES.items() for key in scheme.model_fields
}
