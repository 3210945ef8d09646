"""A backup is an SQLite file whose header marks it as one, and holds a checksum of all its bytes."""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

from jobgauge.model.errors import BadInputError
from jobgauge.store.upkeep.progress import Show
from jobgauge.store.upkeep.sqlite_files import as_store_errors

_HEADER_BYTES, _PIECE_BYTES = 100, 1 << 20
_SQLITE = b"SQLite format 3\0"
# The two fields that SQLite leaves to applications: `user_version` and `application_id`.
_CHECKSUM, _APPLICATION = slice(60, 64), slice(68, 72)
_JOBGAUGE = b"JGBK"


def is_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    return header.startswith(_SQLITE) and header[_APPLICATION] == _JOBGAUGE


def require_backup(path: Path) -> None:
    try:
        path.stat()
        if not is_backup(path):
            raise BadInputError(f"{path} is not a file that `jobgauge backup` wrote")
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}") from error


def seal(path: Path, show: Show) -> None:
    with path.open("r+b", buffering=0) as file:
        os.pwrite(file.fileno(), _JOBGAUGE, _APPLICATION.start)
        os.pwrite(file.fileno(), _checksum_of(file, show), _CHECKSUM.start)


def unseal(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        for field in (_CHECKSUM, _APPLICATION):
            os.pwrite(file.fileno(), bytes(4), field.start)


def require_as_written(path: Path, show: Show, copy: BinaryIO | None = None) -> None:
    """`copy` is given the very bytes that were checked."""
    require_backup(path)
    with as_store_errors(f"{'copy' if copy else 'read'} {path}"), path.open("rb") as file:
        if _checksum_of(file, show, copy) != os.pread(file.fileno(), 4, _CHECKSUM.start):
            raise BadInputError(f"{path} was damaged, cut short or changed after it was written")


def _checksum_of(file: BinaryIO, show: Show, copy: BinaryIO | None = None) -> bytes:
    """With zeros in its own place."""
    total = os.fstat(file.fileno()).st_size // _PIECE_BYTES
    header = bytearray(file.read(_HEADER_BYTES))
    header[_CHECKSUM] = bytes(4)
    checksum, piece, done = 0, bytes(header), 0
    while piece:
        checksum = zlib.crc32(piece, checksum)
        if copy:
            copy.write(piece)
        show("Reading MiB", min(done, total), total)
        piece, done = file.read(_PIECE_BYTES), done + 1
    return checksum.to_bytes(4)
