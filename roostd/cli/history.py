"""`roost resume`."""

from roost_protocol.ref import LOCAL, Ref
from roostd.cli.driving import find
from roostd.cli.verbs import Invocation, option, verb

ONLY_OFFERED = 3


@verb(
    "resume",
    option("ref", metavar="REF", help="an agent such as @12, or a tab, which may have closed"),
    option("--session", default="", metavar="ID", help="an earlier session of that agent"),
)
def resume(run: Invocation) -> int:
    """Reopen an ended agent's session, and print its tab. Exit 3 if it could only be offered."""
    ref = Ref.parse(find(run, run.args.ref))
    result = run.wait("agent.resume", tab_id=str(ref), session_id=run.args.session)
    tab = str(Ref((run.host or LOCAL) if ref.is_local else ref.host, result["tab_id"]))
    run.show(result | {"ref": tab}, tab)
    if not (offer := result.get("offer")):
        return 0
    if not run.json:
        missing = "".join(f"  - {it}\n" for it in offer["missing"])
        run.warn(
            f"nothing was started. Cannot repeat:\n{missing}"
            f"Add what this command lacks, and run it in tab {tab}:\n  {offer['command']}"
        )
    return ONLY_OFFERED
