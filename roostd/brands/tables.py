"""The tables of a manifest. docs/brands.md explains each field."""

import re
from typing import Any, Literal

from msgspec import Struct

from roost_protocol.shapes import DialogKind
from roostd.core.advice import Advice, Hearing
from roostd.core.hook import Moment

Json = dict[str, Any]
Version = tuple[int, ...]
Words = tuple[str, ...]
# Text with `{fields}` to fill in. Of several, the first whose fields are all there counts.
Template = str | Words

# A pattern that takes longer on one text does not match, so that none can stall the daemon.
PATTERN_SECONDS = 0.02
MOMENTS = {moment.name.lower(): moment for moment in Moment}


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, and not a default."""


def _check_moments(*names: str) -> None:
    if unknown := set(names) - {"", *MOMENTS}:
        raise ValueError(f"there is no moment {min(unknown)!r}")


def check_patterns(*patterns: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


def search(pattern: str, text: str) -> Any:
    """The match of a manifest's pattern, or None."""
    import regex  # Not `re`, which cannot give up.

    try:
        return regex.search(pattern, text, regex.MULTILINE, timeout=PATTERN_SECONDS)
    except TimeoutError:
        return None


class About(Table, frozen=True):
    """What a dialog is about. `{input}` is the tool's arguments, wherever the payload has them."""

    tool: Template = ""
    command: Template = ("{input.command}", "{input.cmd}")
    path: Template = ("{input.file_path}", "{input.notebook_path}", "{input.path}")
    # An edit is a diff, or the text before and after.
    diff: Template = ("{input.patch}", "{input.diff}")
    old: Template = ("{input.old_string}", "{input.old_str}")
    new: Template = tuple(
        f"{{input.{it}}}" for it in ("new_string", "new_str", "content", "file_text", "new_source")
    )
    detail: Template = tuple(
        f"{{input.{it}}}" for it in ("plan", "question", "url", "query", "pattern", "description")
    )
    # Its value, or else the tool's name, picks from `kinds`.
    kind_by: Template = "{notification_type}"
    kinds: dict[str, DialogKind] = {}
    # The dialog's own hook names no tool, so the one that is running is meant.
    from_tool_start: bool = False


class Event(Table, frozen=True):
    moment: str = ""
    # Its value picks another moment from `cases`.
    by: Template = ""
    cases: dict[str, str] = {}
    title: Template = ""
    body: Template = ""
    detail: Template = ""
    reply: Template = ""
    steers: bool = False
    recovers: bool = False

    def __post_init__(self) -> None:
        _check_moments(self.moment, *self.cases.values())


class Payload(Table, frozen=True):
    event: Template = "{hook_event_name}"
    session_id: Template = "{session_id}"
    prompt: Template = "{prompt}"
    transcript: Template = "{transcript_path}"
    cwd: Template = "{cwd}"
    turn: Template = ""
    # These tell one tool call from another.
    call_id: Template = "{tool_use_id}"
    call_tool: Template = ("{tool_name}", "{toolName}")
    call_subject: Template = tuple(
        f"{{tool_input.{field}}}" for field in ("command", "file_path", "url", "pattern")
    )
    about: About = About()
    subagent_field: str = ""
    command_field: str = ""
    metadata: Words = ()
    metadata_at: Words = ("start", "restart")
    # Some agents also run other brands' hooks. These tell whose a payload is.
    required: Words = ()
    foreign: Words = ()
    foreign_transcript: Template = ""
    events: dict[str, Event] = {}

    def __post_init__(self) -> None:
        _check_moments(*self.metadata_at)


class Hooks(Table, frozen=True):
    file: str
    format: Literal["json", "toml"] = "json"
    event_key: str = "event"
    events: Words = ()
    since: dict[str, Version] = {}
    assumed_version: Version = ()
    handler: Json = {}
    timeouts: dict[str, int] = {}
    grouped: bool = True
    defaults: Json = {}
    trust_file: str = ""
    off_switch: dict[str, bool] = {}


class Plugin(Table, frozen=True):
    """A script of our own. One that is not `wanted` is removed."""

    file: str
    source: str
    since: Version = ()
    before: Version = ()
    wanted: bool = True
    # Text to replace in it, for a fork that takes another brand's script.
    renames: dict[str, str] = {}

    def suits(self, version: Version | None) -> bool:
        known = version or ()
        return self.wanted and self.since <= known and (not self.before or known < self.before)


class Answers(Table, frozen=True):
    """The events that take each kind, in Claude's form. Codex refuses an unknown field."""

    context: Words = ()
    title: Words = ()
    keep_going: Words = ()
    keep_going_by_context: Version = ()

    def hearing(self, event: str) -> Hearing:
        return Hearing(event in self.context, event in self.title, event in self.keep_going)

    def encode(self, event: str, advice: Advice) -> dict[str, object]:
        if advice.keep_going and event in self.keep_going:
            if self.keep_going_by_context and advice.version >= self.keep_going_by_context:
                said = {"hookEventName": event, "additionalContext": advice.keep_going}
                return {"hookSpecificOutput": said}
            return {"decision": "block", "reason": advice.keep_going}
        said = {
            "additionalContext": advice.context if event in self.context else "",
            "sessionTitle": advice.title if event in self.title else "",
        }
        said = {field: text for field, text in said.items() if text}
        return {"hookSpecificOutput": {"hookEventName": event, **said}} if said else {}


class TabFolder(Table, frozen=True):
    """A plugin folder with our hooks in it, added to the list of paths in `variable`."""

    variable: str
    manifest_file: str
    hooks_file: str
    policy_dirs: Words = ()
    policy_files: Words = ()
    policy_key: str = ""


class TabScript(Table, frozen=True):
    """The first plugin, added to the list at `key` of the JSON in `variable`."""

    variable: str
    key: str


class Tab(Table, frozen=True):
    not_inherited: Words = ()
    marker: str = ""
    server_switch: str = ""
    always_set: Words = ()
    folder: TabFolder | None = None
    script: TabScript | None = None


class Mcp(Table, frozen=True):
    file: Template
    format: Literal["json", "toml"] = "json"
    section: str = "mcpServers"
    entry: Json = {}
    other_suffix: str = ""
    session_variable: str = ""


class Terminal(Table, frozen=True):
    apps: Words = ()
    ends_turns_with_idle: bool = False


class UsageLimit(Table, frozen=True):
    """What marks a failure as a usage limit. `says` and `unless` are searched in its words."""

    # Many agents pass on their provider's error, so the defaults are the providers' words.
    says: Words = (
        r"usage[ _]limit[ _](has been |was )?(reached|exceeded)",
        r"(hit|reached|exceeded) your .{0,40}(usage|spend|daily|weekly|monthly) limit",
        r"exceeded your current quota|insufficient[ _](quota|balance|credits)",
        r"quota[ _](exceeded|exhausted)|exhausted your .{0,20}(quota|capacity)",
        r"credit balance is too low|out of credits",
    )
    details: Words = ()
    unless: Words = (r"not your usage limit|per.?min|(retry|again) in [\d.]+ ?m?s\b",)
    # Where a hook has those words, if not in its `body`.
    words: Template = ""

    def __post_init__(self) -> None:
        check_patterns(*self.says, *self.unless)

    def marks(self, words: str, detail: str = "") -> bool:
        import regex  # Not `re`, which cannot give up.

        def has(patterns: Words) -> bool:
            return any(regex.search(it, words, regex.I, timeout=PATTERN_SECONDS) for it in patterns)

        try:
            return (detail in self.details or has(self.says)) and not has(self.unless)
        except TimeoutError:
            return False


class SharedServer(Table, frozen=True):
    argument: str
    id_in_title: int
    advice: str


class Titles(Table, frozen=True):
    summary: Words = ()
    server: Words = ()
