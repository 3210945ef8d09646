"""The routes that tag jobs, edit their metadata and delete them."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import PlainTextResponse

from jobgauge.clustercockpit.bodies import GivenTags, JobKey, JobMetadataEntry, MetadataEntry, decode
from jobgauge.model.text import quoted
from jobgauge.server.api.common import MAX_ID
from jobgauge.server.cockpit.callers import Administrator, JobReader
from jobgauge.server.cockpit.documents import document
from jobgauge.server.cockpit.exchange import Body, PublicId, answer, job_with_id, job_with_key
from jobgauge.server.runs.run_labels import MAX_TAGS_PER_JOB
from jobgauge.server.this_site import ThisSite
from jobgauge.store.access import Caller
from jobgauge.store.jobs import labels
from jobgauge.store.jobs.submissions import amend_metadata
from jobgauge.store.queries.cockpit_search import delete_ended_before, delete_run

router = APIRouter(prefix="/api")
_DELETIONS_PER_COMMIT = 200  # samples wait for each


@router.api_route("/jobs/tag_job/{id}", methods=["POST", "PATCH"])
def tag_job(site: ThisSite, caller: JobReader, public_id: PublicId, body: Body) -> Response:
    tags = _writable_tags(body, caller)
    with site.store.database.write() as connection:
        run_id, _ = job_with_id(connection, caller, public_id, 404)
        if len({*tags, *labels.read_tags(connection, [run_id]).get(run_id, ())}) > MAX_TAGS_PER_JOB:
            raise HTTPException(400, f"a job can have {MAX_TAGS_PER_JOB} tags; nothing was stored")
        labels.add_tags(connection, run_id, tags)
        return answer(document(connection, caller, run_id))


@router.delete("/jobs/tag_job/{id}")
def untag_job(site: ThisSite, caller: JobReader, public_id: PublicId, body: Body) -> Response:
    tags = _writable_tags(body, caller)
    with site.store.database.write() as connection:
        run_id, _ = job_with_id(connection, caller, public_id, 404)
        labels.remove_tags(connection, run_id, tags)
        return answer(document(connection, caller, run_id))


@router.delete("/tags/")
def delete_tags(site: ThisSite, caller: Administrator, body: Body) -> Response:
    tags = _writable_tags(body, caller)
    with site.store.database.write() as connection:
        removed = labels.remove_tags(connection, None, tags)
    return PlainTextResponse(f"Deleted {len(removed)} of {len(tags)} tags\n")


@router.api_route("/jobs/edit_meta/{id}", methods=["PATCH", "POST"])
def edit_metadata(site: ThisSite, caller: Administrator, public_id: PublicId, body: Body) -> Response:
    entry: MetadataEntry = decode(body, MetadataEntry)
    with site.store.database.write() as connection:
        run_id, _ = job_with_id(connection, caller, public_id, 404)
        amend_metadata(connection, run_id, {entry.key: entry.value})
        return answer(document(connection, caller, run_id))


@router.patch("/jobs/edit_meta/")
def edit_metadata_by_key(site: ThisSite, caller: Administrator, body: Body) -> Response:
    given: JobMetadataEntry = decode(body, JobMetadataEntry)
    with site.store.database.write() as connection:
        run_id = job_with_key(connection, caller, given)
        amend_metadata(connection, run_id, {given.payload.key: given.payload.value})
        return answer(document(connection, caller, run_id))


@router.delete("/jobs/delete_job/{id}")
def delete_job(site: ThisSite, caller: Administrator, public_id: PublicId) -> Response:
    with site.store.database.write() as connection:
        delete_run(connection, job_with_id(connection, caller, public_id, 422)[0])
    return answer({"msg": f"Deleted the job with id {public_id}"})


@router.delete("/jobs/delete_job/")
def delete_job_by_key(site: ThisSite, caller: Administrator, body: Body) -> Response:
    key: JobKey = decode(body, JobKey)
    with site.store.database.write() as connection:
        delete_run(connection, job_with_key(connection, caller, key))
    return answer({"msg": f"Deleted job {key.job_id}"})


@router.delete("/jobs/delete_job_before/{ts}")
def delete_jobs_before(
    site: ThisSite,
    caller: Administrator,
    ts: Annotated[int, Path(ge=0, le=MAX_ID)],
    omit_tagged: Annotated[Literal["none", "all", "user"], Query(alias="omit-tagged")] = "none",
) -> Response:
    total, deleted = 0, _DELETIONS_PER_COMMIT
    while deleted == _DELETIONS_PER_COMMIT:
        with site.store.database.write() as connection:
            deleted = delete_ended_before(connection, ts, omit_tagged, _DELETIONS_PER_COMMIT)
        total += deleted
    return answer({"msg": f"Deleted {total} jobs"})


def _writable_tags(body: bytes, caller: Caller) -> set[labels.Tag]:
    tags = {(tag.type, tag.name, tag.scope or "global") for tag in decode(body, GivenTags)}
    for _, _, scope in tags:
        if not caller.writes_tag(scope):
            raise HTTPException(
                403, f"you may not change tags of the scope {quoted(scope)}; nothing was stored"
            )
    return tags
