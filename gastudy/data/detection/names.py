"""What a column's name hints at. A hint only breaks a tie, since `NO` may be nitric oxide and `ID` iron deficiency."""

import re
from functools import lru_cache

from gastudy.data.files.labels import caseless

_TAG = r"u?u?id|identifier|no|nr|num|number|code|#|№|номер|\w*号"
_PERSON = r"patient|subject|participant"
_CENTRE = r"cent(?:er|re)|hospital|clinic|inst|institution|study site"
_UNIT = r"(?:day|week|month|year|yr)s?"
_LENGTH = rf"time|length|duration|period|{_UNIT}"
_EVENT = r"death|dead|died|event|status|recurrence|relapse|progression|censor\w*"
_HINTS = {
    "patient": rf"{_PERSON}|p?id|mrn|(?:full )?name|(?:.* )?(?:{_PERSON}|pat|pt|u?subj)(?: \w+ | ?)(?:{_TAG}|name)"
    r"|(?:study|record|case) ?id",
    "tag": rf"(?:.* )?(?:{_TAG})|id .*|index|row ?names?|(?:unnamed|column) \d+",
    "centre": rf"(?:{_CENTRE})(?: ?(?:{_TAG}))?",
    "code": rf"(?:\w+ )?(?:{_CENTRE}|site|ward|zip)(?: ?(?:{_TAG}))?|.+ code",
    "text": r"(?:.* )?(?:notes?|comments?|remarks?|address|e ?mail)|(?:.* )?(?:first|last|sur|family) ?name",
    "date": r"(?:.* )?(?:date|dob)(?: .*)?",
    "age": r"(?:.* )?age(?: .*)?",
    "duration": rf".*(?:time|{_UNIT}|duration).*",
    "length": rf"(?:{_LENGTH})(?: in)?(?: {_UNIT})?",
    "time": rf"t|t? ?stop|time|{_UNIT}|time(?: in)? {_UNIT}",
    "event": rf"(?:.* )?(?:{_EVENT})(?: .*)?",
    "follow-up": rf"(?:(?:{_LENGTH}|overall|total|last|of|\w+ free) )*"
    rf"(?:follow ?up|fu|surv|survival|os|[dpre]fs|tte|(?:{_EVENT}) ?time|(?:{_LENGTH}) ?to ?(?:{_EVENT}|last .*))"
    rf"(?: ?(?:{_LENGTH}|in))*",
}


def hints_at(name: str, what: str) -> bool:
    """Whether a column's name is like those of a `patient`, a `code`, a `date`, ..."""
    return re.fullmatch(_HINTS[what], _words(name)) is not None


@lru_cache(maxsize=64)
def _words(name: str) -> str:
    """`patient id` for `PatientID`, `patient_id` and `Patient-ID.`"""
    return " ".join(re.findall(r"[^\W_]+|[#№]", caseless(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name[:200]))))
