"""Versions and limits that both ends of the wire know."""

PROTOCOL_VERSION = 1
SESSION_PROTOCOL = 6

MAX_LINE_BYTES = 16 * 1024 * 1024
# What a line may take in memory, as `weight.py` reckons it.
MAX_DECODED_BYTES = 24 * 1024 * 1024
MAX_ATTACH_FRAME_BYTES = 1024 * 1024
MAX_NAME_CHARS = 256
MAX_TITLE_CHARS = 1024
MAX_PATH_CHARS = 4096
MAX_BODY_CHARS = 1024 * 1024
MAX_METADATA_KEYS = 64
MAX_METADATA_VALUE_CHARS = 4096
MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_FILE_NAME_CHARS = 128
# A larger copy reaches attached clients, but is no `tab.effect`.
MAX_EFFECT_BYTES = 256 * 1024
MAX_COLUMNS = 1000
MAX_ROWS = 500
# With this key in its metadata, an ending that nobody has seen stays past the shell's next prompt.
OUTLASTS_PROMPT = "roostd.outlasts_prompt"
# A client need not send `client.typed` more often than this.
KEY_NOTICE_SECONDS = 0.25
MAX_PORTS_PER_TAB = 64
