"""Claude Code's form of a hook's answer, which Codex and Gemini share."""

from roostd.brands.tables import Table, Words
from roostd.core.advice import Advice, Hearing


class Answers(Table, frozen=True):
    """The events that take each kind. Codex refuses an answer with an unknown field."""

    context: Words = ()
    title: Words = ()
    keep_going: Words = ()

    def hearing(self, event: str) -> Hearing:
        return Hearing(event in self.context, event in self.title, event in self.keep_going)

    def encode(self, event: str, advice: Advice) -> dict[str, object]:
        if advice.keep_going and event in self.keep_going:
            return {"decision": "block", "reason": advice.keep_going}
        said = {
            "additionalContext": advice.context if event in self.context else "",
            "sessionTitle": advice.title if event in self.title else "",
        }
        said = {field: text for field, text in said.items() if text}
        return {"hookSpecificOutput": {"hookEventName": event, **said}} if said else {}
