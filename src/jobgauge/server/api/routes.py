"""All of this package's routes."""

from fastapi import APIRouter

from jobgauge.server.api import (
    admin,
    arrays,
    compare,
    dashboards,
    job,
    job_list,
    munge,
    my_jobs,
    nodes,
    openapi,
    run,
    run_labels,
    series,
    shared,
    shares,
    top,
)

router = APIRouter(prefix="/api/v1")
router.include_router(job_list.router)
router.include_router(my_jobs.router)
router.include_router(job.router)
router.include_router(dashboards.router)
router.include_router(run.router)
router.include_router(run_labels.router)
router.include_router(series.router)
router.include_router(nodes.router)
router.include_router(arrays.router)
router.include_router(compare.router)
router.include_router(top.router)
router.include_router(openapi.router)
router.include_router(munge.router)
router.include_router(admin.router)
router.include_router(shares.router)
router.include_router(shared.router)
