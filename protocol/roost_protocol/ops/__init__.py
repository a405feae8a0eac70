"""Every op's params and result. Importing this package fills `OPS`."""

from roost_protocol.ops import agents, hosts, projects, session, tabs, turns
from roost_protocol.ops.table import OPS

__all__ = ["OPS", "agents", "hosts", "projects", "session", "tabs", "turns"]
