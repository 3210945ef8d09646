"""Frames on disk, until the server has acknowledged them. docs/formats.md describes the files."""

from __future__ import annotations

import errno
import json
import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from jobgauge.agent.spool_folder import SpoolFolder
from jobgauge.agent.spool_gaps import Gaps
from jobgauge.model.batch import Gap
from jobgauge.model.frames import VALUE_SIZE, Frame, Layout

log = logging.getLogger(__name__)

DEFAULT_MAX_BYTES = 256 << 20
MAX_BYTES_IN_MEMORY = 512 << 10
_FRAME_FILE = re.compile(r"(\d{14})-([0-9a-f]{32})\.frame")
_LAYOUT_FILE = re.compile(r"([0-9a-f]{32})\.layout")
_PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # they say nothing about the file


class Spool:
    """One file per frame and per layout. The sampler adds while the sender's thread takes."""

    def __init__(self, folder: str | os.PathLike[str], max_bytes: int = DEFAULT_MAX_BYTES) -> None:
        self._folder = SpoolFolder(folder)
        self._gaps = Gaps(self._folder)
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._frames: dict[str, int] = {}  # file name to size on disk, oldest first
        self._layouts: dict[str, int] = {}  # id to size on disk
        self._layout_users: dict[str, int] = {}
        self._latest_layout = Layout((), "")
        self._bytes = 0
        self._is_sending = False
        self._take_stock()

    def __len__(self) -> int:
        return len(self._frames)

    def close(self) -> None:
        self._folder.close()

    def add(self, layout: Layout, frame: Frame) -> None:
        name = _file_name(frame)
        with self._lock:
            previous, self._latest_layout = self._latest_layout.id, layout
            self._drop_layout_if_unused(previous)
            if layout.id not in self._layouts:
                self._count_layout(layout.id, self._folder.write(f"{layout.id}.layout", layout.as_json()))
            if name not in self._frames:
                self._count_frame(name, self._folder.write(name, frame.values))
            if not self._is_sending:
                self._drop_excess()

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Drops nothing meanwhile, or a frame that is on its way would be reported as lost."""
        self._is_sending = True
        try:
            yield
        finally:
            with self._lock:
                self._is_sending = False
                self._drop_excess()

    def oldest(self, max_bytes: int) -> tuple[list[Frame], dict[str, Layout]]:
        """At least one frame, if there is any, and their layouts. Damaged files are dropped."""
        frames: list[Frame] = []
        layouts: dict[str, Layout] = {}
        damaged = []
        with self._lock:
            for name, size in self._frames.items():
                layout_id = _layout_id(name)
                max_bytes -= size + (0 if layout_id in layouts else self._layouts.get(layout_id, 0))
                if frames and max_bytes < 0:
                    break
                try:
                    layout = layouts.get(layout_id) or self._read_layout(layout_id)
                    values = self._folder.read(name)
                    if len(values) != len(layout.keys) * VALUE_SIZE:
                        raise ValueError("it does not fit its layout")
                except (OSError, ValueError) as error:
                    if _is_passing(error):
                        raise
                    log.warning("dropping the damaged spool file %s: %s", name, error)
                    damaged.append(name)
                    continue
                layouts[layout_id] = layout
                frames.append(Frame(_time_ms(name), layout_id, values))
            self._gaps.add([self._drop_frame(name) for name in damaged], "files of the spool were damaged")
        return frames, layouts

    def gaps(self) -> tuple[Gap, ...]:
        with self._lock:
            return self._gaps.untold()

    def remove(self, frames: Iterable[Frame], gaps: Iterable[Gap] = ()) -> None:
        """What the server has acknowledged."""
        with self._lock:
            for name in map(_file_name, frames):
                if name in self._frames:
                    self._drop_frame(name)
            self._gaps.remove(gaps)

    def _take_stock(self) -> None:
        for name in self._folder.names():
            if _FRAME_FILE.fullmatch(name):
                self._count_frame(name, self._folder.size_of(name))
            elif found := _LAYOUT_FILE.fullmatch(name):
                self._count_layout(found[1], self._folder.size_of(name))
        for layout_id in list(self._layouts):
            self._drop_layout_if_unused(layout_id)

    def _drop_excess(self) -> None:
        dropped = []
        while self._bytes > self._max_bytes and len(self._frames) > 1:
            dropped.append(self._drop_frame(next(iter(self._frames))))
        self._gaps.add(dropped, "the spool was full")
        # What is on a full disk stays: whatever filled it would take the room that dropping frees.
        dropped, unwritten = [], self._folder.unwritten
        for name in [name for name in unwritten if name in self._frames][:-1]:
            if sum(map(len, unwritten.values())) > MAX_BYTES_IN_MEMORY:
                dropped.append(self._drop_frame(name))
        self._gaps.add(dropped, "the spool could not be written")

    def _count_frame(self, name: str, size: int) -> None:
        self._frames[name] = size
        self._bytes += size
        self._layout_users[_layout_id(name)] = self._layout_users.get(_layout_id(name), 0) + 1

    def _count_layout(self, layout_id: str, size: int) -> None:
        self._layouts[layout_id] = size
        self._bytes += size

    def _drop_frame(self, name: str) -> int:
        """Gives its time."""
        self._folder.remove(name)
        self._bytes -= self._frames.pop(name)
        self._layout_users[_layout_id(name)] -= 1
        self._drop_layout_if_unused(_layout_id(name))
        return _time_ms(name)

    def _drop_layout_if_unused(self, layout_id: str) -> None:
        if not self._layout_users.get(layout_id) and layout_id != self._latest_layout.id:
            self._layout_users.pop(layout_id, None)
            self._bytes -= self._layouts.pop(layout_id, 0)
            self._folder.remove(f"{layout_id}.layout")

    def _read_layout(self, layout_id: str) -> Layout:
        try:
            content = self._folder.read(f"{layout_id}.layout")
            is_at_hand = layout_id == self._latest_layout.id  # checking its keys costs more than a sample
            return self._latest_layout if is_at_hand else Layout.from_json(json.loads(content))
        except (OSError, ValueError) as error:
            if not _is_passing(error):
                self._bytes -= self._layouts.pop(layout_id, 0)  # so that the next frame writes it again
            raise


def _is_passing(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in _PASSING_ERRORS


def _file_name(frame: Frame) -> str:
    return f"{frame.time_ms:014d}-{frame.layout_id}.frame"


def _time_ms(frame_file: str) -> int:
    return int(frame_file[:14])


def _layout_id(frame_file: str) -> str:
    return frame_file[15:47]
