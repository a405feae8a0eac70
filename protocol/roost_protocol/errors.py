"""Failures that carry a wire error code."""


class RoostError(Exception):
    """A refusal or failure, with a stable `code` and a `message` for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


class NotRunning(RoostError):
    """Nothing listens on the socket."""

    def __init__(self, path: str) -> None:
        super().__init__(
            "not-running", f"no daemon listens on {path}; start one with `roostctl session start`"
        )


class ConnectionLost(RoostError):
    """The connection failed. A request in flight may or may not have been carried out."""

    def __init__(self, message: str) -> None:
        super().__init__("connection", message)
