"""The sentences below a suggestion's lines."""

from jobgauge.analysis.findings.cost import in_words
from jobgauge.analysis.suggestions.basis import Basis
from jobgauge.analysis.suggestions.suggestion import Suggestion


def suggestion_notes(
    suggestion: Suggestion, basis: Basis | None, saved_by: str = "A run like this"
) -> list[str]:
    saved = in_words(
        suggestion.saved_cpu_hours, suggestion.saved_gpu_hours, suggestion.saved_memory_gib_hours
    )
    return [*([f"{saved_by} would save {saved}."] if saved else []), *([basis.text] if basis else [])]
