"""When to remind an agent of its failed reviews."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from roost_protocol.ops.reminders import ReminderCounts
from roostd.settings import TABLE

MAX_INSTRUCTION_CHARS = 4000
_MAKES_COMMIT = re.compile(
    r"\bgit(?:\s+(?:-[Cc]\s+(?:\"[^\"]*\"|'[^']*'|\S+)|--\S+))*\s+(?:commit|cherry-pick|revert)(?![\w-])"
)


@dataclass(frozen=True)
class Policy:
    """A threshold of 0 turns its trigger off."""

    turn_threshold: int = int(TABLE["reminders-turn-threshold"].default)
    commit_threshold: int = int(TABLE["reminders-commit-threshold"].default)
    failed_review_threshold: int = int(TABLE["reminders-failed-review-threshold"].default)
    instruction: str = str(TABLE["reminders-instruction"].default)


def policy_from(
    env: Mapping[str, str], config: Mapping[str, str], roborev: Mapping[str, object]
) -> Policy:
    """For each setting, the first sound value in the environment, our config or roborev's."""

    def given(name: str) -> list[str]:
        values = (
            env.get(f"ROOST_REMINDERS_{name.upper()}"),
            env.get(f"ROBOREV_AGENT_HOOK_{name.upper()}"),
            config.get(f"reminders-{name.replace('_', '-')}"),
            roborev.get(name),
            getattr(Policy, name),
        )
        return [text for value in values if value is not None and (text := str(value).strip())]

    def threshold(name: str) -> int:
        return int(next(text for text in given(name) if re.fullmatch("[0-9]{1,9}", text)))

    return Policy(
        threshold("turn_threshold"),
        threshold("commit_threshold"),
        threshold("failed_review_threshold"),
        given("instruction")[0][:MAX_INSTRUCTION_CHARS],
    )


def makes_commit(command: str) -> bool:
    return _MAKES_COMMIT.search(command[:100_000]) is not None


def note_reviews(counts: ReminderCounts, failed: int | None) -> None:
    """None is a source that is down, or no repository."""
    counts.failed_reviews = failed
    if failed is not None and failed < counts.reviews_reminded_of:
        counts.reviews_reminded_of = failed


def is_due(counts: ReminderCounts, policy: Policy, *, at_stop: bool) -> bool:
    if not (failed := counts.failed_reviews):
        return False
    return (
        (at_stop and 0 < policy.turn_threshold <= counts.turns)
        or 0 < policy.commit_threshold <= counts.commits
        # Reviews that it has been told of do not count again, or it would hear at every hook.
        or 0 < policy.failed_review_threshold <= failed - counts.reviews_reminded_of
    )


def remind(counts: ReminderCounts, policy: Policy) -> str:
    failed = counts.reviews_reminded_of = counts.failed_reviews or 0
    counts.turns = counts.commits = 0
    counts.remind_count += 1
    return (
        f"{policy.instruction} ({failed} open failed review{'s' * (failed != 1)} on this branch.)"
    )
