"""The daemon and its clients. Nothing here is a public interface: use `roost_protocol`."""

__version__ = "0.2.0"
