"""Telling ids and free text from columns worth learning from. Row order plays no part."""

import re

import numpy as np

from ladle.arrays import Array, all_whole

_ID_WORDS = {"id", "uuid", "guid", "mrn", "ssn", "identifier"}
_ID_NAMES = {"index", "row", "unnamed 0", "unnamed 1", "serial", "rownames", "rowname", "row names"}
_PEOPLE = {"patient", "subject", "participant", "person", "customer", "client", "member", "user", "account"}
_PEOPLE |= {"pt", "pat", "borrower", "applicant", "employee", "student", "respondent", "donor", "nhs"}
_RECORDS = _PEOPLE | {"loan", "policy", "claim", "invoice", "admission", "encounter", "record", "row"}
_RECORDS |= {"case", "sample", "serial", "visit", "order", "application", "passenger"}
_NUMBER_WORDS = {"id", "no", "nr", "num", "number", "code", "key", "ref"}
_CONTACT_WORDS = {"name", "surname", "firstname", "lastname", "fullname", "email", "phone", "address"}
_CONTACT_WORDS |= {"nachname", "vorname", "nom", "nombre", "apellido", "nome", "cognome", "naam"}
_OF_NAMES = {"first", "last", "full", "family", "given", "middle", "maiden", "contact"}
_TIME_WORDS = {"year", "yr", "month", "week", "day", "date", "time", "timestamp", "age"}
_OCCASIONS = _TIME_WORDS | {"hour", "minute", "quarter", "season", "decade"}
_OCCASIONS |= {"period", "wave", "visit", "trial", "occasion"}
_TEXT_WORDS = {"note", "notes", "comment", "comments", "remarks", "description"}

_STREET = (
    "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Boulevard|Blvd|Court|Way|Place|Close|Terrace|Crescent|Square"
)
_CONTACT = re.compile(
    r"[\w.+-]@[\w-]+(\.[\w-]+)*\.[^\W\d]{2}"
    r"|(?<![\w.-])(\+\d|\(\d{2,5}\)|0[1-9])([ ()./-]{0,2}\d){7,13}(?![\d:.])|\b\d{3}[ .-]\d{3}[ .-]\d{4}\b"
    rf"|\d\w?,? ([A-Z]\S* ){{1,3}}(?i:{_STREET})\b|(?i:(stra(ß|ss)e|str\.|weg|gatan|straat) \d|\d,? (rue|calle) )"
)
_HINT, _WORD, _HUMP = re.compile(r"[@\d]"), re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
# Names such as "patient no" and "LoanID", in lower case and without spaces.
_PERSON_NUMBERS = {noun + word for noun in _PEOPLE for word in _NUMBER_WORDS}
_RECORD_NUMBERS = {noun + word for noun in _RECORDS for word in _NUMBER_WORDS}

FEW_VALUES = 10
# The most rows for each distinct value, on average, in an id and in free text. Larger groups are more often
# categories, such as a state with its region and tax rate.
SMALL_GROUP, LARGE_GROUP = 20, 100


def _words(name: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", name).lower()) or [""]


def names_a_row_number(name: str) -> bool:
    return " ".join(_words(name)) in _ID_NAMES


def named_as_id(name: str) -> bool:
    words = _words(name)
    at_an_end = words[0] in _ID_WORDS or words[-1] in _ID_WORDS
    return at_an_end or " ".join(words) in _ID_NAMES or "".join(words) in _RECORD_NUMBERS


def names_a_person(name: str) -> bool:
    return "".join(_words(name)) in _PERSON_NUMBERS or name.lower() in _PEOPLE


def suggests_an_id(name: str) -> bool:
    """Whether ``is_id_by_name`` can hold, and so whether the column's values are worth counting."""
    return named_as_id(name) or name.lower() in _PEOPLE


def names_a_contact(name: str) -> bool:
    """Whether a column's name suggests contact details, as ``patient_name`` does and ``drug_name`` does not."""
    *before, last = _words(name)
    return last in _CONTACT_WORDS and (last != "name" or not before or before[-1] in _PEOPLE | _OF_NAMES)


def is_id_by_name(name: str, distinct: int, filled: int) -> bool:
    """Whether a column's name marks it as an id: ``patient_id`` always, ``store_id`` only if it has many values."""
    is_id, is_person = named_as_id(name), names_a_person(name)
    if is_id and (distinct == filled or is_person):
        return True
    return distinct > FEW_VALUES and (is_person or (is_id and filled <= SMALL_GROUP * distinct))


def names_a_time(name: str) -> bool:
    return any(word.removesuffix("s") in _OCCASIONS for word in _words(name))


def are_years(low: float, high: float) -> bool:
    return bool(1800 <= low <= high <= 2100)


def is_serial_number(name: str, values: Array) -> bool:
    """Whether numbers are serial numbers or codes, and not measurements.

    Among whole measurements, two are equal about half as often as two are consecutive; serial numbers are hardly
    ever equal. Distinct long numbers of the same width are codes too. Years and Unix times are neither, and nor are
    values that include a NaN.
    """
    low, high = float(values.min()), float(values.max())
    has_room = 0.9 * len(values) <= high - low + 1 < np.inf  # for nearly all the values to differ
    if len(values) < 20 or not has_room or not all_whole(values):
        return False
    is_unix_time = any(9e8 * unit <= low <= high <= 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    if are_years(low, high) or is_unix_time or _TIME_WORDS & set(_words(name)):
        return False
    steps = np.diff(np.sort(values))
    equal, consecutive = np.count_nonzero(steps == 0), np.count_nonzero(steps == 1)
    is_long = 1e8 <= low <= high < 1e19 and len(str(int(low))) == len(str(int(high)))
    return bool((consecutive >= 14 and 40 * equal <= consecutive) or (is_long and not equal))


def without_contacts(texts: list[str]) -> list[str]:
    """The texts that hold no e-mail address, telephone number or street address."""
    return [text for text in texts if not _CONTACT.search(text)] if _HINT.search("".join(texts)) else texts


def is_free_text(name: str, texts: list[str], filled: int) -> bool:
    distinct = len(texts)
    if (distinct > FEW_VALUES and 2 * distinct > filled) or distinct == filled > 5:
        return True
    named = names_a_contact(name) or _words(name)[-1] in _TEXT_WORDS
    is_many = distinct > 2 * FEW_VALUES
    if named and ((is_many and filled <= LARGE_GROUP * distinct) or (distinct > 2 and 2 * distinct > filled)):
        return True
    return is_many and sum(text.count(" ") for text in texts) >= 6 * distinct
