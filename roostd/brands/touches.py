"""Which files a tool call edits, whatever brand of agent made it. Shell edits do not show."""

import json
import re
from contextlib import suppress

from roost_protocol.limits import MAX_PATH_CHARS
from roostd.brands.base import Json, squash, text

MAX_PATHS_PER_CALL = 50

# Squashed, since brands differ in case and underscores.
EDITING_TOOLS = frozenset(
    {
        *("write", "edit", "multiedit", "notebookedit", "delete", "create", "replace"),
        *("writefile", "editfile", "createfile", "deletefile", "searchreplace", "strreplace"),
        *("strreplaceeditor", "strreplacebasededittool", "editnotebook"),
    }
)
PATH_FIELDS = ("file_path", "filePath", "notebook_path", "target_file", "target_notebook", "path")
PATCH_FIELDS = ("command", "patchText", "patch", "input")
_PATCH_HEADER = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def edited_paths(payload: Json) -> list[str]:
    """As the agent spelled them, which may be relative to its directory."""
    tool = squash(text(payload, "tool_name") or text(payload, "toolName"))
    if not tool:
        return []
    arguments = arguments_of(payload)
    if tool in EDITING_TOOLS:
        only_looks = text(arguments, "command") == "view"
        found = [] if only_looks else [text(arguments, field) for field in PATH_FIELDS]
    else:
        patches = [text(arguments, field) for field in PATCH_FIELDS]
        found = [
            path.strip()
            for patch in patches
            # Codex also takes a patch as a shell command.
            if tool in ("applypatch", "patch") or "apply_patch" in patch.partition("\n")[0]
            for path in _PATCH_HEADER.findall(patch)
        ]
    usable = (path for path in found if 0 < len(path) <= MAX_PATH_CHARS and "\0" not in path)
    return list(dict.fromkeys(usable))[:MAX_PATHS_PER_CALL]


def went_wrong(payload: Json) -> bool:
    """Whether a hook that follows a tool says that the tool failed, or was refused."""
    event = squash(text(payload, "hook_event_name") or text(payload, "hookEventName"))
    return (
        event.endswith(("failure", "denied"))
        or text(payload, "toolResult", "resultType") in ("failure", "denied")
        or bool(text(payload, "tool_response", "error", "message"))
    )


def arguments_of(payload: Json) -> object:
    for field in ("tool_input", "toolInput", "toolArgs"):
        given = payload.get(field)
        if isinstance(given, str):  # Copilot sends JSON in a string, or a bare patch.
            with suppress(ValueError, RecursionError):
                return json.loads(given)
            return {"patch": given}
        if given is not None:
            return given
    return payload  # What is salvaged from a payload that was cut short is flat.
