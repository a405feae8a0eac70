"""One module for each agent: what to wire, and what its payloads mean. Pure."""

from roostd.brands import claude, codex, copilot, cursor, gemini, grok, opencode, pi
from roostd.brands.base import Brand

__all__ = ["BRANDS", "Brand"]

# In the order of the `agent-hooks` key.
BRANDS: dict[str, Brand] = {
    module.BRAND.name: module.BRAND
    for module in (claude, codex, grok, cursor, opencode, copilot, pi, gemini)
}
