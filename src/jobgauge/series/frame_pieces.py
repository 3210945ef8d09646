"""An agent's frames as pieces. A label is metric, scope, device, raw job id or 0, and `is_bound`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jobgauge.model.frames import VALUE_SIZE
from jobgauge.series.codec import DamagedError
from jobgauge.series.pieces import Label, Piece


class GroupedLayout(NamedTuple):
    """A layout's series, with those side by side that differ only in their scope id."""

    groups: Sequence[tuple[Label, tuple[str, ...]]]  # metric, scope, device and job; and the scope ids
    columns: NDArray[np.intp]  # the place of each of these series in a frame

    @classmethod
    def of(cls, keys: Iterable[Sequence[Any]]) -> "GroupedLayout":
        groups: dict[Label, dict[str, int]] = defaultdict(dict)
        for column, (metric, scope, scope_id, device, job) in enumerate(keys):
            groups[metric, scope, device, job or 0][scope_id] = column
        columns = np.array([column for group in groups.values() for column in group.values()], np.intp)
        return cls([(label, tuple(group)) for label, group in groups.items()], columns)

    def pieces(
        self, times_ms: Sequence[int], values: Sequence[bytes], is_bound: bool, metrics: Collection[str] = ()
    ) -> list[Piece]:
        """Of frames of this layout, in ascending time without repeats. `metrics` may narrow them."""
        groups, columns = self._only(metrics) if metrics else self
        if not groups:
            return []
        if set(map(len, values)) != {VALUE_SIZE * len(self.columns)}:
            raise DamagedError("a frame is damaged, as it has not one value for each series")
        table = np.frombuffer(b"".join(values), "<f4").reshape(len(times_ms), len(self.columns)).T[columns]
        pieces, times, end = [], np.array(times_ms, np.int64), 0
        for label, ids in groups:
            start, end = end, end + len(ids)
            pieces.append(Piece((*label, is_bound), ids, times, table[start:end]))
        return pieces

    def _only(self, metrics: Collection[str]) -> "GroupedLayout":
        is_wanted = [label[0] in metrics for label, _ in self.groups]
        columns = self.columns[np.array(is_wanted, bool).repeat([len(ids) for _, ids in self.groups])]
        return GroupedLayout([one for one in self.groups if one[0][0] in metrics], columns)
