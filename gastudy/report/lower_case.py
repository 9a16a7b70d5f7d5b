"""A label within a sentence: "Urine copper" loses its capital there, where "ST slope" and "Mayo score" keep theirs."""

import re

# Proper names that start the labels of clinical measurements. Case alone cannot tell them from other words.
_PROPER_NAMES = frozenset(
    """Addison African Alvarado Alzheimer American Ann Apgar Asian Babinski Barrett Barthel Beck Bethesda Binet Bishop
    Black Borg Braden Breslow Bruce Canadian Candida Caucasian Centor Chagas Charlson Child Clark Clostridium Coombs
    Crohn Cushing Doppler Down Duke Dukes Elixhauser Escherichia European Fontaine Forrest Framingham Fuhrman Geneva
    Glasgow Gleason Golgi Gram Graves Hamilton Hashimoto Helicobacter Hinchey Hispanic Hodgkin Holter Hounsfield Hunt
    Ishak Kaposi Karnofsky Kawasaki Killip Kupffer Lauren Lyme Mallampati Marfan Mayo Montreal Murphy New Nottingham
    Ottawa Paget Pap Parkinson Pseudomonas Rai Rankin Ranson Raynaud Rockall Staphylococcus Streptococcus Tanner Wells
    Whipple Wilms Wilson""".split()  # noqa: SIM905
)
# An ordinary word, which is no possessive and no half of a double name.
_ORDINARY_START = re.compile(r"[A-Z][a-z]{2,}(?![\w'’]|[-–][A-Z])")
# After a word, these make it a name: a capitalised word, or a noun that is nearly always named after someone.
_MARKS_A_NAME = re.compile(r" (?:[A-Z][a-z]{2}|(?:sign|scale|criteria|classification)\b)")


def in_a_sentence(label: str) -> str:
    """Drop a label's first capital, unless it belongs to an abbreviation or a proper name."""
    first_word = _ORDINARY_START.match(label)
    if not first_word or first_word[0] in _PROPER_NAMES or _MARKS_A_NAME.match(label, first_word.end()):
        return label
    return label[0].lower() + label[1:]
