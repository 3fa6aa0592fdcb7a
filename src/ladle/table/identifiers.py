"""Telling ids and free text from columns worth learning from. Row order plays no part."""

import re

import numpy as np

from ladle.arrays import Array

_ID_WORDS = {"id", "uuid", "guid", "mrn", "ssn", "identifier"}
_ID_NAMES = {"index", "row", "unnamed 0", "unnamed 1", "serial"}
_PEOPLE = {"patient", "subject", "participant", "person", "customer", "client", "member", "user", "account"}
_PEOPLE |= {"pt", "pat", "borrower", "applicant", "employee", "student", "respondent", "donor", "nhs"}
_RECORDS = _PEOPLE | {
    "loan",
    "policy",
    "claim",
    "invoice",
    "admission",
    "encounter",
    "record",
    "row",
    "case",
    "sample",
    "serial",
    "visit",
    "order",
    "application",
}
_NUMBER_WORDS = {"id", "no", "nr", "num", "number", "code", "key", "ref"}
_CONTACT_WORDS = {"name", "surname", "firstname", "lastname", "fullname", "email", "phone", "address"}
_CONTACT_WORDS |= {"nachname", "vorname", "nom", "nombre", "apellido", "nome", "cognome", "naam"}
_TEXT_WORDS = _CONTACT_WORDS | {"note", "notes", "comment", "comments", "remarks", "description"}

FEW_VALUES = 10


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _names_a_record(words: list[str], nouns: set[str]) -> bool:
    joined = "".join(words)
    return any(joined.endswith(end) and joined[: -len(end)] in nouns for end in _NUMBER_WORDS)


def named_as_id(name: str) -> bool:
    words = _words(name)
    at_an_end = bool(_ID_WORDS & {*words[:1], *words[-1:]})
    return at_an_end or " ".join(words) in _ID_NAMES or _names_a_record(words, _RECORDS | {"passenger"})


def names_a_person(name: str) -> bool:
    return _names_a_record(_words(name), _PEOPLE) or name.lower() in _PEOPLE


def may_be_id(name: str) -> bool:
    return named_as_id(name) or names_a_person(name)


def names_a_contact(name: str) -> bool:
    return bool(_CONTACT_WORDS & set(_words(name)[-1:]))


def is_id_by_name(name: str, distinct: int, filled: int) -> bool:
    """A name like ``store_id`` over a few repeated values is a category; ``patient_id`` never is."""
    if named_as_id(name):
        return distinct > FEW_VALUES or distinct == filled or names_a_person(name)
    return distinct > FEW_VALUES and names_a_person(name)


def is_serial_number(values: Array) -> bool:
    """Whether whole numbers, without gaps, are too evenly distinct to have been measured."""
    rows = len(values)
    if rows < 20:
        return False
    low, high = values.min(), values.max()
    dense = 0.9 * rows <= high - low + 1 <= (2 if rows >= 50 else 1.3) * rows
    fixed_width = low >= 1e6 and high < 1e19 and len(str(int(low))) == len(str(int(high)))
    if not (dense or fixed_width):
        return False
    return len(np.unique(values)) >= (0.98 * rows if dense else rows)


def are_full_names(texts: list[str]) -> bool:
    """Whether there are many values, nearly all of two to four capitalized words."""
    if len(texts) <= 2 * FEW_VALUES:
        return False
    return sum(text.istitle() and 1 <= text.count(" ") <= 3 for text in texts) >= 0.9 * len(texts)


def is_free_text(name: str, texts: list[str], filled: int) -> bool:
    distinct = len(texts)
    if distinct > FEW_VALUES and 2 * distinct > filled:
        return True
    named = bool(_TEXT_WORDS & set(_words(name)[-1:]))
    if named and (distinct > 2 * FEW_VALUES or (distinct > 2 and 2 * distinct > filled)):
        return True
    wordy = distinct > 2 * FEW_VALUES and sum(text.count(" ") for text in texts) >= 6 * distinct
    return wordy or are_full_names(texts) or distinct == filled > 5
