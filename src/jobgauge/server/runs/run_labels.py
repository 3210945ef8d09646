"""A run's tags and notes as one viewer sees them, and the changes that its owner and staff may make."""

from dataclasses import dataclass

from fastapi import HTTPException

from jobgauge.model.errors import BadInputError
from jobgauge.model.run import Run
from jobgauge.store.access import Caller, Identity
from jobgauge.store.database import Database
from jobgauge.store.jobs import labels, notes

MAX_TAGS_PER_JOB, MAX_TAG_LENGTH = 1000, 100
MAX_NOTES_PER_JOB, MAX_NOTE_LENGTH = 200, 4000
USUAL_TAG_TYPE = "tag"


@dataclass(frozen=True)
class SeenTag:
    type: str
    name: str
    scope: str  # global, admin, or the one user who sees it
    removable: bool


@dataclass(frozen=True)
class SeenNote(notes.Note):
    removable: bool


@dataclass(frozen=True)
class Labels:
    tags: list[SeenTag]
    notes: list[SeenNote]
    message: str | None  # ClusterCockpit's notice for the job
    editable: bool


class RunLabels:
    def __init__(self, database: Database, viewer: Identity, run: Run) -> None:
        self._database, self._viewer, self._run_id = database, viewer, run.run_id or 0
        self._caller = Caller.with_token(viewer)
        self._may_edit = viewer.sees_script_of(run.job.user)  # the owner and staff

    def read(self) -> Labels:
        run_id = self._run_id
        with self._database.read() as connection:
            tags = labels.read_tags(connection, [run_id]).get(run_id, [])
            written = notes.read_notes(connection, run_id)
            message = labels.read_metadata(connection, [run_id]).get(run_id, {}).get("message")
        if self._viewer.shared_run is not None:  # they were not written for whoever gets a link
            written, message = [], None
        return Labels(
            [SeenTag(*tag, self._writes_tag(tag[2])) for tag in tags if self._caller.reads_tag(tag[2])],
            [SeenNote(**vars(note), removable=self._removes(note)) for note in written],
            message,
            self._may_edit,
        )

    def add_tag(self, kind: str, name: str) -> None:
        """Staff tag for all who see the job, and an owner for themselves, as in ClusterCockpit."""
        scope = "global" if self._viewer.sees_everything else self._viewer.name
        _require(self._writes_tag(scope))
        tag = _checked(kind, "a tag's type", MAX_TAG_LENGTH), _checked(name, "a tag", MAX_TAG_LENGTH), scope
        with self._database.write() as connection:
            present = labels.read_tags(connection, [self._run_id]).get(self._run_id, ())
            if len({tag, *present}) > MAX_TAGS_PER_JOB:
                raise BadInputError(f"a job can have {MAX_TAGS_PER_JOB} tags")
            labels.add_tags(connection, self._run_id, [tag])

    def remove_tag(self, kind: str, name: str, scope: str) -> None:
        _require(self._writes_tag(scope))
        with self._database.write() as connection:
            labels.remove_tags(connection, self._run_id, [(kind, name, scope)])

    def add_note(self, text: str) -> None:
        _require(self._may_edit)
        text = _checked(text.replace("\r\n", "\n"), "a note", MAX_NOTE_LENGTH)
        with self._database.write() as connection:
            if len(notes.read_notes(connection, self._run_id)) >= MAX_NOTES_PER_JOB:
                raise BadInputError(f"a job can have {MAX_NOTES_PER_JOB} notes")
            notes.add_note(connection, self._run_id, self._viewer.name, text)

    def remove_note(self, note_id: int) -> None:
        """Removing one that is gone changes nothing."""
        _require(self._may_edit)
        with self._database.write() as connection:
            for note in notes.read_notes(connection, self._run_id):
                if note.id == note_id:
                    _require(self._removes(note))
                    notes.remove_note(connection, note_id)

    def _writes_tag(self, scope: str) -> bool:
        return self._may_edit and self._caller.writes_tag(scope)

    def _removes(self, note: notes.Note) -> bool:
        return self._viewer.sees_everything or (self._may_edit and note.author == self._viewer.user)


def _require(is_allowed: bool) -> None:
    if not is_allowed:
        raise HTTPException(403, "only staff change a job's tags and notes, and its owner their own")


def _checked(text: str, what: str, most: int) -> str:
    text = text.strip()
    if not 0 < len(text) <= most:
        raise BadInputError(f"{what} must have from 1 to {most} characters")
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
        raise BadInputError(f"{what} must be text")
    return text
