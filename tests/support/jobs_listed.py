"""What the store holds for a list, without the server's help for runs that have no summary."""

from jobgauge.model.job_query import JobQuery
from jobgauge.store.access import Identity
from jobgauge.store.queries.job_order import ordered_ids
from jobgauge.store.queries.job_search import read_rows
from jobgauge.store.queries.row_details import read_details

ADMIN = Identity("admin")


def listed_ids(store, viewer=ADMIN, search=""):
    with store.database.read() as connection:
        run_ids = ordered_ids(connection, viewer, JobQuery(search=search), None, ())
        return [getattr(one, "job", one).job_id for one in read_rows(connection, viewer, run_ids)]


def stored_row(store, job_id=""):
    """With its details. Of the latest run that answers to the id, or of the latest of all."""
    with store.database.read() as connection:
        (run_id,) = ordered_ids(connection, ADMIN, JobQuery(search=job_id), 1, ())
        (row,) = read_rows(connection, ADMIN, [run_id])
        return row, read_details(connection, ADMIN, [run_id], ())[run_id]
