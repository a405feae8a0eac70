"""One module for each agent: what to wire, and what its payloads mean. Pure."""

from roostd.agents import claude, codex, copilot, cursor, gemini, grok, opencode, pi
from roostd.agents.base import Agent

# In the order of the `agent-hooks` key.
AGENTS: dict[str, Agent] = {
    module.AGENT.name: module.AGENT
    for module in (claude, codex, grok, cursor, opencode, copilot, pi, gemini)
}
