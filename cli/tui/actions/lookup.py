"""The `/sql`, `/docs` and `/model` commands."""

from chartchat.cli import views
from chartchat.cli.tui.actions import arguments
from chartchat.cli.tui.outcome import Offer, Outcome, PickerOptions
from chartchat.cli.tui.session import Session

MAX_SQL_ROWS = 500


def run_sql(session: Session, query: str) -> Outcome:
    from chartchat.data import double_counting

    project = session.project
    result = project.sql(query, MAX_SQL_ROWS)
    count = f"{'The first ' * result.truncated}{len(result.rows):,} row{'s' * (len(result.rows) != 1)}"
    lines = [f"{count}, in the Output tab.", double_counting.find_double_counting(project.dataset, query)]
    return Outcome("\n".join(filter(None, lines)), output=views.render_query_result(result))


def search_docs(_: Session, query: str) -> Outcome:
    from chartchat.docs_index.search import search_sections

    if not (sections := search_sections(query, limit=5)):
        return Outcome("Nothing was found. Try other words.")
    return Outcome(
        f"In the Output tab: {'; '.join(section.title for section in sections)}.",
        output=views.render_sections(sections),
    )


def select_model(session: Session, text: str) -> Outcome:
    from chartchat.models import selection

    if not text:
        return Outcome(picker=_build_model_picker(session))
    text, api_base = arguments.extract_option(text, "api-base")
    name = arguments.parse_positional(text)
    probe = selection.select_model(name, api_base=api_base)
    session.options |= {"model": name, "api_base": api_base}
    if session.active_project:
        session.active_project.configure(model=name, api_base=api_base)
    return (
        Outcome(f"{probe}.", footnote=selection.DATA_DISCLOSURE)
        if probe
        else Outcome("builtin needs no key and sends nothing.")
    )


def _build_model_picker(session: Session) -> PickerOptions:
    from chartchat.models import selection

    known = selection.list_model_offers(session.settings)
    variables = ", ".join(selection.RECOMMENDED_MODELS)
    key_hint = "" if selection.list_available_models() else f"No key is set. Set one of {variables} and start again. "

    def search_models(typed: str) -> list[Offer]:
        matches = {
            name: description for name, description in known.items() if typed.strip().casefold() in name.casefold()
        }
        return [
            Offer(name, f"/model {name}", description)
            for name, description in (matches or {typed: "test and use it"}).items()
        ]

    note = f"{selection.DATA_DISCLOSURE}\n\n{key_hint}Any LiteLLM name can be typed, such as ollama_chat/qwen3:8b."
    return PickerOptions("Pick a model", note, search_models)
