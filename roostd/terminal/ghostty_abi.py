"""Load the libghostty-vt that pyghostty ships.

Importing pyghostty parses its C declarations, which is half of the daemon's start. So they are
parsed once, and what cffi makes of them is compiled and kept beside our bytecode.
"""

import marshal
import os
import sys
import zlib
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from io import StringIO
from pathlib import Path
from typing import Any

from _cffi_backend import __version__ as cffi_version

_SPEC = find_spec("pyghostty")
assert _SPEC and _SPEC.origin, "pyghostty is not installed"
PACKAGE = Path(_SPEC.origin).parent
# cffi cannot pass a union by value, so such calls go through structs of the same layout.
STAND_INS = """
typedef struct { int tag; uint64_t row; uint64_t padding; } RoostViewport;
typedef struct { uint16_t x; uint32_t y; uint64_t padding; } RoostPointValue;
typedef struct { GhosttyPointTag tag; RoostPointValue value; } RoostPoint;
"""


def _load() -> Any:
    declarations = PACKAGE / "_cdef.py"
    digest = zlib.crc32(declarations.read_bytes() + (STAND_INS + cffi_version).encode())
    name = f"ghostty_abi.{sys.implementation.cache_tag}.{digest:x}.cffi"
    kept = Path(__file__).with_name("__pycache__") / name
    try:
        code = marshal.loads(kept.read_bytes())
    except (OSError, EOFError, ValueError):
        code = compile(_translate(declarations), name, "exec")
        with suppress(OSError):  # Where we cannot write, each start parses them again.
            draft = kept.with_suffix(f".{os.getpid()}")
            draft.write_bytes(marshal.dumps(code))
            draft.replace(kept)
    made: dict[str, Any] = {}
    exec(code, made)
    return made["ffi"]


def _translate(declarations: Path) -> str:
    from runpy import run_path

    from cffi import FFI

    builder, source = FFI(), StringIO()
    builder.cdef(run_path(str(declarations))["CDEF"] + STAND_INS)
    builder.set_source("ghostty_abi", None)
    with redirect_stdout(StringIO()):
        builder.emit_python_code(source)
    return source.getvalue()


def _version() -> str:
    """From the name of its record, since importlib.metadata loads the email package and more."""
    records = list(PACKAGE.parent.glob("pyghostty-*.dist-info"))
    if len(records) == 1:
        return records[0].stem.removeprefix("pyghostty-")
    from importlib.metadata import version

    return version("pyghostty")


VERSION = _version()
ffi = _load()
lib = ffi.dlopen(str(next((PACKAGE / "_lib").glob("libghostty-vt.*"))))
