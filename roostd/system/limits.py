"""How much the daemon holds for its clients and tabs."""

import errno

MIB = 1024 * 1024

NO_DESCRIPTORS = "the daemon is out of file descriptors: close some tabs"

MAX_CONNECTIONS = 1000
# A client's requests wait while this much of its replies is unread.
MAX_UNREAD_REPLY_BYTES = 1 * MIB
# A subscriber or viewer that falls this far behind is disconnected.
MAX_UNREAD_STREAM_BYTES = 8 * MIB
# All clients' unfinished lines and unread replies together.
MAX_BUFFERED_CLIENT_BYTES = 128 * MIB
MAX_UNREAD_INPUT_BYTES = 16 * MIB
MAX_REPLAY_COMMITS = 1024
MAX_REPLAY_BYTES = 4 * MIB
MAX_HOOK_PAYLOAD_BYTES = 1 * MIB
MAX_SPOOLED_VITAL_HOOKS = 2048
MAX_SPOOLED_HOOKS = 256
MAX_SPOOLED_TOOL_HOOKS = 64
MAX_HOSTS = 200
MAX_FORWARDS = 64
# Through the forwards to one host; and on a host, from all of its clients.
MAX_FORWARDED_CONNECTIONS = 128
MAX_DIALED_CONNECTIONS = 256
MAX_STORE_LOG_BYTES = 64 * MIB
MAX_LOG_BYTES = 1 * MIB
LOG_FILES_KEPT = 3
SCROLLBACK_ROWS = 10_000
# The daemon does nothing else while it paints a tab's history for a client.
MAX_SCROLLBACK_ROWS = 50_000
# The waits between one sender's tries of a push.
PUSH_RETRY_SECONDS = (2, 5, 30, 120, 600)


def is_out_of_descriptors(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)
