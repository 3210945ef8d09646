"""The routes, and what every request passes through."""

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

from jobgauge.model.batch import SAMPLES_PATH
from jobgauge.render.html import STATIC
from jobgauge.server.administration import exposition
from jobgauge.server.api.routes import router as api_router
from jobgauge.server.cockpit.routes import router as cockpit_router
from jobgauge.server.collecting import metric_store
from jobgauge.server.collecting.write import WRITE_PATHS, Write
from jobgauge.server.pages import opt_out
from jobgauge.server.pages.routes import router as pages_router
from jobgauge.server.receiving import following
from jobgauge.server.receiving.admission import Admission
from jobgauge.server.receiving.ingest import Ingest
from jobgauge.server.signing_in import sign_in
from jobgauge.server.signing_in.checkers import Checkers
from jobgauge.server.site import Site
from jobgauge.server.transport.csrf import SameOriginWrites
from jobgauge.server.transport.express import ExpressRoute
from jobgauge.server.transport.failures import FAILURES, answer_failure
from jobgauge.server.transport.guards import Guards
from jobgauge.server.transport.prefix import Prefix
from jobgauge.server.transport.shortcut import Shortcut

_GZIP_LEVEL = 3  # higher ones take far longer on a chart's numbers, and save little


def create_app(site: Site) -> FastAPI:
    app = FastAPI(title="jobgauge", openapi_url=None)
    app.state.site = site
    app.state.checkers = Checkers()
    ingest, write = Ingest(site.store, Admission()), Write(site)
    express = {SAMPLES_PATH: ExpressRoute(ingest.take)} | dict.fromkeys(WRITE_PATHS, write.express)
    app.state.express = express | {site.path_prefix + path: route for path, route in express.items()}
    of_samples = [Route(SAMPLES_PATH, ingest, methods=["POST"])]
    of_samples += [Route(path, write, methods=["POST"]) for path in WRITE_PATHS]
    app.router.routes.extend(of_samples)
    app.add_api_route("/healthz", lambda: {"status": "ok"})
    for router in (api_router, following.router, opt_out.router, pages_router, sign_in.router):
        app.include_router(router)
    app.include_router(cockpit_router)
    app.include_router(metric_store.router)
    app.include_router(exposition.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for failure in FAILURES:
        app.add_exception_handler(failure, answer_failure)
    # A request meets the last first.
    app.add_middleware(SameOriginWrites)
    app.add_middleware(Guards)
    app.add_middleware(GZipMiddleware, compresslevel=_GZIP_LEVEL)
    app.add_middleware(Prefix, prefix=site.path_prefix)
    app.add_middleware(Shortcut, routes=of_samples, prefix=site.path_prefix)
    return app
