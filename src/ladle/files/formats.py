"""The date and time formats of SPSS, Stata and SAS: what a stored number counts, by the format's family."""

import re

import numpy as np
import pandas as pd

DAY = 86_400
# A pattern for the package and the start of its format, and what the number counts. The first match holds.
# SPSS's WKDAY and MONTH, and Stata's %tg, are plain numbers. SAS formats are matched whole, since users name their own.
_FAMILIES = {
    r"spss [DM]?TIME": "duration",
    r"spss ([AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR)": "second",
    r"stata %-?tc(HH|MM|SS|\.s+|[ap]\.?m\.?|[:._])+$": "clock millisecond",
    r"stata %-?tc": "millisecond",
    r"stata %-?t?d": "day",
    r"stata %-?tw": "week",
    r"stata %-?tm": "month",
    r"stata %-?tq": "quarter",
    r"stata %-?th": "half",
    r"sas (TOD|TIMEAMPM|NLTIMAP)[\d.]*$": "clock second",
    r"sas ((NL)?TIME|HHMM|HOUR|MMSS|([BE]|IS)8601(T[MZX]|L[ZX]))[\d.]*$": "duration",
    r"sas (DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601D[NTXZ]|NLDATM\w*|EURDFDT)[\d.]*$": (
        "second"
    ),
    r"sas ((DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|DATE|DAY|DOWNAME|JUL(DAY|IAN)|MON(NAME|TH|YY)|QTRR?|YEAR"
    r"|YYMON|(WEEK|WORD)DAT[EX]|WEEK(DAY|[UVW])|([BE]|IS)8601DA|NLDATE\w*|EURDF\w+|MINGUO|NENGO)[\d.]*$": "day",
}
_SECONDS = {"millisecond": 0.001, "second": 1, "day": DAY}
_MONTHS = {"month": 1, "quarter": 3, "half": 6}


def family(format: str) -> str | None:
    """What a format such as "stata %tm" counts, or None for a plain number."""
    return next((unit for pattern, unit in _FAMILIES.items() if re.match(pattern, format, re.I)), None)


def is_duration(format: str) -> bool:
    return str(family(format)).startswith(("duration", "clock"))


def durations(counts: pd.Series, format: str) -> pd.Series:
    """Each count as text such as 69:30:00, which is read as hours like a time in any other file."""
    unit = str(family(format))
    seconds = counts / 1000 if unit.endswith("millisecond") else counts
    if unit.startswith("clock"):  # these formats also show the time of day of a full date
        seconds = seconds.where(seconds.abs() < 365 * DAY, seconds % DAY)

    def written(value: float) -> str:
        minutes, rest = divmod(round(abs(value), 6), 60)
        text = f"{'-' * (value < 0)}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}"
        return text.rstrip("0").removesuffix(".")

    return seconds.map({value: written(value) for value in seconds.dropna().unique().tolist()}).astype("str")


def dates(counts: pd.Series, format: str) -> pd.Series:
    """Each count as the start of its period. One outside the years 1 to 9999 is a gap."""
    unit, values = str(family(format)), counts.to_numpy(float)
    origin = np.datetime64("1582-10-14" if format.startswith("spss") else "1960-01-01", "us")
    if unit in _SECONDS:
        seconds = (np.floor(values) if unit == "day" else values) * _SECONDS[unit]
        whole = np.floor(seconds.clip(-1e12, 1e12))  # clipped so that microseconds do not overflow
        moments = origin + whole.astype("m8[s]") + np.round(seconds % 1 * 1e6).astype("m8[us]")
    else:
        values = np.floor(values.clip(-1e6, 1e6) if unit == "week" else values.clip(-2e5, 2e5))
        # Every year has 52 weeks in Stata, and the first starts on 1 January.
        months, days = (values // 52 * 12, values % 52 * 7) if unit == "week" else (values * _MONTHS[unit], 0)
        moments = (origin.astype("M8[M]") + months.astype("m8[M]")).astype("M8[us]")
        moments += np.asarray(days).astype("m8[D]")
    is_date = (moments >= np.datetime64("0001-01-01")) & (moments < np.datetime64("10000-01-01"))
    return pd.Series(np.where(is_date, moments, np.datetime64("NaT", "us")), counts.index)
