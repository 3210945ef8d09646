"""`jobgauge validate`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from jobgauge.model.errors import BadInputError
from jobgauge.model.text import printable


def validate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="An archive, a folder in it, or one file.")],
    schemas: Annotated[
        Path,
        typer.Option("--schemas", metavar="DIR", help="The folder with job-meta.schema.json and the rest."),
    ],
) -> None:
    """Check ClusterCockpit's files against an edition of its schemas."""
    from jobgauge.analysis.wording import counted
    from jobgauge.cli.common.progress import with_progress
    from jobgauge.clustercockpit.schemas import Schemas
    from jobgauge.clustercockpit.validation import documents_in, faults_of

    edition = Schemas(schemas)
    total = sum(1 for _ in documents_in(path))
    if not total:
        cause = "holds no meta.json, data.json or cluster.json" if os.path.exists(path) else "does not exist"
        raise BadInputError(f"{path} {cause}")
    invalid = 0
    with closing(with_progress(documents_in(path), "Checking", total)) as documents:
        for document in documents:
            faults = faults_of(document, edition)
            invalid += bool(faults)
            for fault in faults:
                print(printable(fault))
    print(f"Checked {counted(total, 'file')}: {total - invalid:,} valid, {invalid:,} invalid")
    if invalid:
        raise typer.Exit(1)
