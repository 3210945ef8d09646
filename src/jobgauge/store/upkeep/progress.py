"""How long work tells how far it is."""

from collections.abc import Callable

# What is being done, how much of it is done, and how much there is, if that is known.
Show = Callable[[str, int, int | None], None]
