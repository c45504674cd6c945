"""The command that measures a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chartchat.cli import output
from chartchat.cli.commands.options import FastOption, JsonOption, ModelOption, build_setting_overrides, open_project

if TYPE_CHECKING:
    from chartchat.evals.results import Metrics, Results

app = typer.Typer()


@app.command("eval", rich_help_panel="Help and set-up")
def evaluate(
    cases: Annotated[
        Path | None, typer.Argument(help="A .jsonl of cases or a saved .json run; by default our suite.")
    ] = None,
    model: ModelOption = None,
    fast: FastOption = False,
    runs: Annotated[int, typer.Option(min=1, help="Run each case this often, to measure consistency.")] = 1,
    every: Annotated[int, typer.Option(min=1, help="Take every Nth case.")] = 1,
    judge: Annotated[str | None, typer.Option(help="A model that marks each reply by a written rubric.")] = None,
    output_path: Annotated[Path | None, typer.Option("--output", "-o", help="Save the run as .json.")] = None,
    against: Annotated[Path | None, typer.Option(help="A saved run to compare with.")] = None,
    project_id: Annotated[
        int | None, typer.Option("--from-project", help="Print a stored turn as a case, and stop.")
    ] = None,
    turn: Annotated[int | None, typer.Option(help="That turn's number; by default the last.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a model's accuracy, consistency and cost, by task and by stage."""
    from chartchat import settings
    from chartchat.chart.export import write_atomically
    from chartchat.evals import cases as suite
    from chartchat.evals import results, runner

    if project_id is not None:
        output.print_json(
            suite.build_case_from_turn(open_project(project_id), turn).model_dump(mode="json", exclude_defaults=True),
            indent=None,
        )
        return
    if output_path and output_path.suffix != ".json":
        raise typer.BadParameter(
            f"A run is saved as JSON, and {output_path} is not named as that. End the name with .json."
        )
    path, baseline = cases or suite.BUNDLED_SUITE, results.load_results(against) if against else None
    inputs = [path]
    if path.suffix == ".json":
        run = results.load_results(path)
    else:
        loaded = suite.load_cases(path)
        inputs += [path.parent / name for case in loaded for name in case.data]
        judge_settings = settings.load_settings(model=judge) if judge else None
        with output.show_progress():
            run = runner.run_cases(
                loaded[::every],
                path.parent,
                settings.load_settings(**build_setting_overrides(model, fast)),
                runs=runs,
                judge=judge_settings,
            )
    if output_path:
        write_atomically(output_path, run.model_dump_json().encode(), inputs)
    changes = results.compare_results(baseline, run) if baseline else {}
    if as_json:
        output.print_json(
            {
                "tasks": run.compute_task_metrics(),
                "stages": run.compute_stage_metrics(),
                **changes,
                **run.model_dump(mode="json"),
            }
        )
        return
    _print_results(run, baseline)
    for name, case_ids in changes.items():
        output.print_line(f"{name.capitalize()}: {', '.join(case_ids) or 'none'}")


def _print_results(run: Results, baseline: Results | None) -> None:
    for attempt in run.attempts:
        if attempt.verdict != "right":
            output.print_line(f"{attempt.verdict:9}{attempt.case}: {attempt.why[:160]}")
    output.print_line(f"Model: {run.model}" + (f", against {baseline.model} (before)" if baseline else ""))
    _print_metrics_table("Task", run.compute_task_metrics(), baseline.compute_task_metrics() if baseline else {})
    _print_metrics_table("Stage", run.compute_stage_metrics(), baseline.compute_stage_metrics() if baseline else {})
    if run.unchecked:
        output.print_line(f"These keys of the cases were not checked: {', '.join(run.unchecked)}.")


def _print_metrics_table(row_header: str, current: dict[str, Metrics], baseline: dict[str, Metrics]) -> None:
    from chartchat.cli import views

    columns = dict(sorted((current | {f"{name} (before)": metrics for name, metrics in baseline.items()}).items()))
    names = dict.fromkeys(name for metrics in columns.values() for name in metrics)
    if columns:
        rows = [[name, *(metrics.get(name) for metrics in columns.values())] for name in names]
        output.print_line("")
        output.print_renderable(views.render_grid([row_header, *columns], rows))
