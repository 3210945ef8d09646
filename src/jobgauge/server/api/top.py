"""Rankings of waste."""

import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from jobgauge.model.job_query import parse_query
from jobgauge.model.ranking_query import ranking_query
from jobgauge.model.waste import Ranking
from jobgauge.server.api.common import MAX_RUNS_PER_ANSWER, USUAL_PAGE, Values, answers, as_json
from jobgauge.server.auth import Viewer
from jobgauge.server.lists.job_rows import BacklogError
from jobgauge.server.lists.rankings import rank_now, rank_period
from jobgauge.server.this_site import ThisSite

router = APIRouter()
MAX_NODES_NOW = 200  # whose samples a request reads. Each takes up to 20 ms


@router.get("/top", responses=answers(Ranking))
def ranking(
    site: ThisSite,
    viewer: Viewer,
    job_id: Values = None,
    user: Values = None,
    account: Values = None,
    partition: Values = None,
    state: Values = None,
    cluster: str | None = None,
    since: str | None = None,
    until: str | None = None,
    by: str = "user",
    sort: str = "cpu",
    now: bool = False,
    limit: Annotated[int, Query(ge=1, le=MAX_RUNS_PER_ANSWER)] = USUAL_PAGE,
) -> Response:
    """Who or what wasted the most in a period, or does so now."""
    moment = int(time.time())
    jobs = parse_query(job_id, user, account, partition, state, cluster, since, until, None, moment)
    query = ranking_query(jobs, by, sort, limit, now)
    if now:
        return as_json(rank_now(site.store, site.limits, viewer, query, moment, MAX_NODES_NOW))
    try:
        return as_json(rank_period(site.store, site.limits, viewer, query, MAX_RUNS_PER_ANSWER))
    except BacklogError as error:
        raise HTTPException(503, str(error)) from error
