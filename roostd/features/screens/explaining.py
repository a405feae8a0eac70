"""`screen.explain`."""

from collections.abc import Callable

from roost_protocol import RoostError
from roost_protocol.ops import screens as ops
from roostd.brands import BRANDS, saved_screen
from roostd.brands.screen import Finding, read_screen
from roostd.daemon.feature import LiveTab, handler


class Explainer:
    def __init__(self, live: Callable[[str], LiveTab]) -> None:
        self._live = live

    @handler
    def explain(self, params: ops.ScreenExplain) -> ops.Explanation:
        if params.source and params.source not in BRANDS:
            known = ", ".join(BRANDS)
            raise RoostError("not-found", f"there is no brand {params.source!r} (known: {known})")
        brand = BRANDS.get(params.source or "")
        if params.tab_id is not None:
            live = self._live(params.tab_id)
            brand, view, title = brand or live.brand(), live.view(), live.program_title
        elif brand and params.screen is not None:
            view, title = saved_screen.parse(params.screen)
        else:
            raise RoostError("invalid-param", "give a tab_id, or a source and a screen")
        reading = read_screen(brand.screen if brand else (), view, title)
        best = reading.best()
        return ops.Explanation(
            brand.name if brand else "",
            saved_screen.dump(view, title),
            [_result(finding, best) for finding in reading.findings],
            best.rule.id if best else None,
            best.rule.state if best else None,
        )


def _result(found: Finding, best: Finding | None) -> ops.RuleResult:
    rule, place = found.rule, f"row {found.row + 1}" if found.row >= 0 else "the title"
    outranked = f", but `{best.rule.id}` comes first" if best and best is not found else ""
    why = found.miss or f"found in {place}{outranked}: {found.line}"
    return ops.RuleResult(rule.id, rule.state, rule.region, not found.miss, why)
