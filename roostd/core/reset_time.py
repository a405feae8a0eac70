"""Reads when a usage limit resets from an agent's own words. What is in doubt gives no time."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

# Agents cut the seconds off, so a time that has only just passed does not mean tomorrow.
JUST_PASSED = timedelta(minutes=5)
FURTHEST_SECONDS = 400 * 86400
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
SECONDS_IN = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
# CST, IST and the like each name several zones, so they count only as this machine's own.
HOURS_OF_ZONE = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9, "KST": 9}
HOURS_OF_ZONE |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
REGION_OF_ZONE = {"PT": "America/Los_Angeles", "ET": "America/New_York"}

_CUE = re.compile(
    r"(?:reset|renew|refresh|try again|retry|resum|continu|until|available)[a-z]*"
    r"(?: again| automatically)?(?:[ _](?:at|on|in|after)(?![a-z]))?(?:_seconds)?[\"':= ]*"
    r"(?:about |~)?|\|(?=\d{10})",
    re.IGNORECASE,
)
_EPOCH = re.compile(r"(\d{10})(?:\d{3})?\b")
_SPAN = re.compile(
    r"(\d{1,9}(?:\.\d+)?|an?(?= )) ?"
    r"(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms])(?![a-z])(?:,? (?:and )?)?",
    re.IGNORECASE,
)
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_MOMENT = re.compile(
    rf"""(?:(?P<named>today|tomorrow|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)
        \b,?\ ?)?
    (?:(?P<iso>\d{{4}}-\d\d-\d\d)
      |(?:(?P<month>{_MONTH})\ (?P<day>\d\d?)(?:st|nd|rd|th)?|(?P<day2>\d\d?)\ (?P<month2>{_MONTH}))
        \b(?:,?\ (?P<year>\d{{4}})\b)?)?
    (?:T|,?\ ?(?:at\ )?)
    (?:(?P<hour>\d\d?)(?=:\d\d|\ ?[ap]\.?m\b)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?
      (?:\ ?(?P<half>[ap])\.?m\b)?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_ZONE = re.compile(
    r" ?\(?(?:(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
    r"|(?P<name>[A-Z][a-z]+(?:/[\w+-]+){1,2}|[A-Z]{1,4}T|UTC|Z))\b"
)


def read_reset(words: str, now: float) -> tuple[int | None, str | None]:
    """The time, and the part of the words that gives it. A clock with no zone is this machine's."""
    words = " ".join(words.split())
    for cue in _CUE.finditer(words):
        rest = words[cue.end() :]
        at, length = _epoch(rest) or _span(rest, now) or _moment(rest, now) or (None, 0)
        if length:
            is_near = at is not None and abs(at - now) < FURTHEST_SECONDS
            return int(at) if at and is_near else None, rest[:length].strip(" ,")
    return None, None


def _epoch(text: str) -> tuple[float, int] | None:
    return (int(found[1]), found.end()) if (found := _EPOCH.match(text)) else None


def _span(text: str, now: float) -> tuple[float, int] | None:
    at, position, end = now, 0, 0
    while part := _SPAN.match(text, position):
        at += (1 if part[1].isalpha() else float(part[1])) * SECONDS_IN[part[2][0].lower()]
        position, end = part.end(), part.end(2)
    return (at, end) if end else None


def _moment(text: str, now: float) -> tuple[float | None, int] | None:
    found = _MOMENT.match(text)
    if not (found and found.lastgroup):
        return None
    zone = _ZONE.match(text, found.end()) if found["hour"] else None
    end = zone.end() + (text[zone.end() :][:1] == ")" and "(" in zone[0]) if zone else found.end()
    try:
        return _next(found, datetime.fromtimestamp(now, _zone(zone, now))).timestamp(), end
    except (ValueError, OverflowError, OSError, ZoneInfoNotFoundError):
        return None, end


def _zone(found: re.Match[str] | None, now: float) -> tzinfo | None:
    if found is None or found["name"] == datetime.fromtimestamp(now, UTC).astimezone().tzname():
        return None
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(offset if found["sign"] == "+" else -offset)
    if (name := found["name"]) in HOURS_OF_ZONE:
        return timezone(timedelta(hours=HOURS_OF_ZONE[name]))
    if "/" not in name and name not in REGION_OF_ZONE:
        raise ValueError(name)
    return ZoneInfo(REGION_OF_ZONE.get(name, name))


def _next(found: re.Match[str], now: datetime) -> datetime:
    """The first moment that fits, from about now. A day with no clock means its start."""
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    at = now.replace(hour=hour, minute=minute, second=second, microsecond=0)
    if found["iso"]:
        return datetime.combine(datetime.fromisoformat(found["iso"]), at.timetz())
    if name := found["month"] or found["month2"]:
        month, day = MONTHS.index(name[:3].lower()) + 1, int(found["day"] or found["day2"])
        year = int(found["year"] or now.year + ((month, day) < (now.month, now.day - 1)))
        return at.replace(year, month, day)
    named, has_passed = (found["named"] or "").lower(), at < now - JUST_PASSED
    if named[:3] in WEEKDAYS:
        days = (WEEKDAYS.index(named[:3]) - now.weekday()) % 7 or 7 * has_passed
    else:
        days = {"today": 0, "tomorrow": 1}.get(named, has_passed)
    return at + timedelta(days)
