"""A project's tables as they were read, corrections to that, and further or newer files."""

from pydantic import ValidationError

from chartchat.cli import views
from chartchat.cli.web import uploads
from chartchat.cli.web.endpoints import PROJECT_PATH, Context, Json, build_route
from chartchat.cli.web.payloads import list_displayed_tables, run_project_job, serialize_source_rows
from chartchat.cli.web.routes.projects import UploadIds
from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier
from chartchat.data.table import Correction, Table
from chartchat.errors import InvalidRequestError
from chartchat.models.schemas import format_validation_error

SAMPLE_ROWS, SAMPLE_COLUMNS = 50, 60


def list_tables(context: Context) -> list[Json]:
    dataset = context.project.dataset
    return [_serialize_table(table, dataset) for table in list_displayed_tables(context.project)]


def apply_correction(context: Context) -> Json:
    try:
        correction = Correction.model_validate_json(context.body)
    except ValidationError as error:
        raise InvalidRequestError(f"That is not a correction: {format_validation_error(error)}.") from error
    return run_project_job(context.session, lambda: context.project.correct(correction))


def add_sources(context: Context) -> Json:
    def add_files() -> str:
        tables = [table for table in context.project.add(*paths) if not table.long_of]
        return "\n".join(f"Added {table.title or table.name}: {table.row_count:,} rows." for table in tables)

    with uploads.claim_uploads(context.parse_parameters(UploadIds).uploads) as paths:
        return run_project_job(context.session, add_files)


def replace_source(context: Context) -> Json:
    with uploads.claim_uploads(context.parse_parameters(UploadIds).uploads) as paths:
        return run_project_job(context.session, lambda: context.project.refresh(paths[0]))


def reread_changed_sources(context: Context) -> Json:
    """A running job has already done this, and waiting for it would hold one of the browser's few connections."""
    jobs = context.session.jobs
    return {"notes": [] if jobs.activity else jobs.run_job(context.project.catch_up)}


def _serialize_table(table: Table, dataset: Dataset) -> Json:
    sampled = table.columns[:SAMPLE_COLUMNS]
    selection = ", ".join(quote_identifier(column.id) for column in sampled)
    rows = dataset.run_query(f"SELECT {selection} FROM {quote_identifier(table.name)} LIMIT {SAMPLE_ROWS}").rows
    return {
        "name": table.name,
        "title": table.title or table.name,
        "row_count": table.row_count,
        "notes": table.notes,
        "columns": [
            {"id": c.id, "name": c.name, "kind": c.kind, "missing": c.missing, "summary": views.summarize_values(c)}
            for c in table.columns
        ],
        "sample": serialize_source_rows(sampled, rows),
    }


ROUTES = [
    build_route("POST", PROJECT_PATH + "/catch-up", reread_changed_sources),
    build_route("GET", PROJECT_PATH + "/tables", list_tables),
    build_route("POST", PROJECT_PATH + "/corrections", apply_correction),
    build_route("POST", PROJECT_PATH + "/sources", add_sources),
    build_route("POST", PROJECT_PATH + "/refresh", replace_source),
]
