"""The files of a spool, each with a checksum. What the disk refuses waits in memory."""

from __future__ import annotations

import errno
import fcntl
import logging
import os
import zlib
from contextlib import ExitStack, suppress

from jobgauge.model.errors import JobgaugeError

log = logging.getLogger(__name__)

_MAGIC = b"JGS1"
_START_SIZE = 8
_BLOCK = 4096  # what the smallest file takes on disk
_FORMAT, _PARTIAL = "format", "partial"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class SpoolFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path
        self.unwritten: dict[str, bytes] = {}  # by file name, oldest first
        self._is_failing = False
        try:
            os.makedirs(path, mode=0o700, exist_ok=True)
            # The agent may run as root, and must not write where another user can plant links.
            # Files are reached through this descriptor, since the path could be swapped after the check.
            self._claimed = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            with ExitStack() as on_failure:
                on_failure.callback(self.close)
                self._claim()
                self._check_format()
                on_failure.pop_all()
        except OSError as error:
            raise JobgaugeError(f"cannot use the spool folder {path}: {error.strerror}") from error

    def close(self) -> None:
        os.close(self._claimed)

    def names(self) -> list[str]:
        return sorted(os.listdir(self._claimed))

    def size_of(self, name: str) -> int:
        return _on_disk(os.lstat(name, dir_fd=self._claimed).st_size)

    def write(self, name: str, content: bytes | bytearray) -> int:
        """Gives its size on disk. It never fails, so the caller must keep `unwritten` small."""
        self.unwritten.pop(name, None)
        try:
            for earlier in list(self.unwritten):
                self._write(earlier, self.unwritten[earlier])
                del self.unwritten[earlier]
            self._write(name, content)
            self._is_failing = False
        except OSError as error:
            if not self._is_failing:
                log.warning("cannot write the spool, so samples wait in memory: %s", error.strerror)
            self._is_failing = True
            self.unwritten[name] = bytes(content)
        return _on_disk(_START_SIZE + len(content))

    def read(self, name: str) -> bytes:
        """Raises ValueError for a damaged file."""
        if name in self.unwritten:
            return self.unwritten[name]
        with open(name, "rb", buffering=0, opener=self._open) as file:
            start, content = file.read(_START_SIZE), file.read()
        if start != _MAGIC + _checksum(content):
            raise ValueError("its checksum is wrong")
        return content

    def remove(self, name: str) -> None:
        """A file that a failing disk keeps is sent again after a restart, which does no harm."""
        self.unwritten.pop(name, None)
        with suppress(OSError):
            os.unlink(name, dir_fd=self._claimed)

    def _claim(self) -> None:
        status = os.fstat(self._claimed)
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise JobgaugeError(f"the spool folder {self._path} must be writable by the agent's user alone")
        try:
            fcntl.flock(self._claimed, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise JobgaugeError(f"another agent is using the spool folder {self._path}") from error

    def _check_format(self) -> None:
        # A crash may have emptied the file that says it.
        for name in [_FORMAT] if self._magic_of(_FORMAT).startswith(_MAGIC[:3]) else self.names():
            magic = self._magic_of(name)
            if magic > _MAGIC and magic[:3] == _MAGIC[:3] and magic[3:].isdigit():
                raise JobgaugeError(
                    f"the spool folder {self._path} has the format {magic.decode()}, which needs a newer "
                    "agent: run that one until it has sent all, or choose another --spool"
                )
        try:
            self._write(_FORMAT, b"")
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            self.unwritten[_FORMAT] = b""

    def _magic_of(self, name: str) -> bytes:
        with suppress(FileNotFoundError, IsADirectoryError), open(name, "rb", 0, opener=self._open) as file:
            return file.read(len(_MAGIC))
        return b""

    def _open(self, name: str, flags: int) -> int:
        return os.open(name, flags, 0o600, dir_fd=self._claimed)

    def _write(self, name: str, content: bytes | bytearray) -> None:
        # No fsync: it would stall the jobs' disk at every sample. The checksum finds what a crash damaged.
        with open(_PARTIAL, "wb", opener=self._open) as file:
            file.write(_MAGIC + _checksum(content))
            file.write(content)
        os.replace(_PARTIAL, name, src_dir_fd=self._claimed, dst_dir_fd=self._claimed)


def _checksum(content: bytes | bytearray) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
