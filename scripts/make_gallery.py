"""Render every pattern into docs/gallery.md. With --hard DIRECTORY, render each on edge-case tables there instead."""

import argparse
import io
import json
import os
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from chartchat.chart import checks, patterns, validation
from chartchat.chart.chart import Chart
from chartchat.chart.patterns.slots import PatternCall
from chartchat.data import sources
from chartchat.data.dataset import Dataset
from chartchat.errors import ChartChatError
from chartchat.sample import SALES

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
type Call = dict[str, Any]

BAR: Call = {"pattern": "bar", "x": "region", "y": "revenue"}
LINE: Call = {"pattern": "line", "x": "date", "y": "revenue"}
YEARS: Call = {"x": "product", "y": "revenue", "color": "date"}
CHARTS: dict[str, Call] = {
    "Bar": BAR,
    "Grouped bar": BAR | {"color": "channel", "aggregate": "mean"},
    "Stacked bar": BAR | {"color": "channel"},
    "100% bar": BAR | {"color": "category", "stack": "percent"},
    "Diverging bar": {"pattern": "bar", "table": "budget", "x": "item", "y": "change", "stack": "diverging"},
    "Back-to-back bar": {"pattern": "bar", "table": "survey", "x": "team", "color": "site", "stack": "diverging"},
    "Line": LINE | {"color": "channel"},
    "Area": LINE | {"pattern": "area", "color": "category"},
    "Scatter": {"pattern": "scatter", "x": "revenue", "y": "profit", "color": "category"},
    "Bubble": {"pattern": "bubble", "x": "revenue", "y": "profit", "size": "units", "detail": "product",
               "aggregate": "sum"},
    "Histogram": {"pattern": "histogram", "table": "survey", "x": "age"},
    "Density": {"pattern": "density", "table": "survey", "x": "age", "color": "site"},
    "Box": {"pattern": "box", "table": "survey", "x": "team", "y": "age"},
    "Strip": {"pattern": "strip", "x": "category", "y": "profit"},
    "Heatmap": {"pattern": "heatmap", "x": "date", "time_unit": "month_of_year", "color": "product", "y": "units"},
    "Pie": {"pattern": "pie", "x": "category", "y": "revenue"},
    "Donut": {"pattern": "donut", "x": "channel", "y": "revenue"},
    "Small multiples": LINE | {"facet": "region"},
    "Bar with line": {"pattern": "bar_line", "x": "date", "time_unit": "quarter", "y": "revenue", "also": ["discount"]},
    "Waterfall": {"pattern": "waterfall", "table": "budget", "x": "item", "y": "change"},
    "Pareto": {"pattern": "pareto", "x": "product", "y": "revenue"},
    "Funnel": {"pattern": "funnel", "table": "signups", "x": "stage", "y": "people"},
    "Slope": {"pattern": "slope"} | YEARS,
    "Dumbbell": {"pattern": "dumbbell"} | YEARS,
    "Likert": {"pattern": "likert", "table": "survey", "color": "my_goals_are_clear",
               "also": ["i_have_good_tools", "my_workload_is_fair"]},
    "KPI number": {"pattern": "kpi", "y": "revenue", "also": ["profit", "units"]},
    "Word cloud": {"pattern": "wordcloud", "table": "survey", "x": "comment"},
    "Treemap": {"pattern": "treemap", "x": "product", "color": "category", "y": "revenue"},
    "Sankey": {"pattern": "sankey", "x": "channel", "color": "category", "y": "revenue"},
    "Bullet": {"pattern": "bullet", "table": "offices", "x": "country", "y": "sales", "also": ["target"], "top": 5},
    "Gantt": {"pattern": "gantt", "table": "tasks", "x": "task", "y": "start", "also": ["finish"]},
    "Bump": {"pattern": "bump", "x": "date", "time_unit": "quarter", "color": "category", "y": "revenue"},
    "Violin": {"pattern": "violin", "table": "survey", "x": "team", "y": "age"},
    "Calendar heatmap": {"pattern": "calendar", "x": "date", "y": "revenue"},
    "Range band": {"pattern": "range_band", "x": "date", "time_unit": "month", "y": "profit"},
    "Radar": {"pattern": "radar", "x": "product", "color": "channel", "y": "units"},
    "Pivot table": {"pattern": "table", "x": "region", "color": "channel", "y": "revenue"},
    "Choropleth": {"pattern": "choropleth", "table": "offices", "x": "country", "y": "sales"},
    "Point map": {"pattern": "point_map", "table": "offices", "x": "longitude", "y": "latitude", "size": "sales"},
}  # fmt: skip
CHANGES: dict[str, tuple[Call, Call]] = {
    "Filter": (BAR, {"filters": [{"column": "date", "values": ["2025"]},
                                 {"column": "units", "op": ">", "values": [1]}]}),
    "Top N": (BAR | {"x": "product"}, {"top": 5}),
    "Sort and flip": (BAR, {"sort": "label_asc", "flip": True}),
    "Swap a column and the aggregate": (BAR, {"y": "profit", "aggregate": "median"}),
    "Time unit": (LINE, {"time_unit": "quarter"}),
    "Change type": (LINE, {"kind": "bar"}),
    "Split, with value labels": (BAR, {"color": "channel", "labels": True}),
    "Share": (BAR, {"share": True, "labels": True}),
    "Ratio": (BAR | {"x": "category", "y": "profit"}, {"per": "revenue"}),
    "More measures": (LINE, {"also": ["profit"]}),
    "Running total": (LINE, {"running_total": True, "labels": True}),
    "Rolling mean": (LINE, {"rolling": 28, "time_unit": "day"}),
    "Reference line": (BAR | {"x": "product"}, {"reference": "mean"}),
    "Trend line": (LINE, {"trend": True}),
    "Highlight": (BAR, {"highlight": ["West"], "mark_color": "orange"}),
    "Named colours": (BAR | {"color": "channel"}, {"colors": [["Online", "purple"], ["Store", "grey"]]}),
    "Colours by meaning": ({"pattern": "bar", "table": "survey", "x": "team", "color": "would_recommend"},
                           {"color_by_meaning": True}),
    "Titles, number format and size": (BAR, {"title": "Where we sell", "number_format": "integer", "height": 240}),
    "Log scale": ({"pattern": "scatter", "x": "revenue", "y": "units"}, {"log": True}),
    "Growth, as SQL": (LINE | {"pattern": "bar"}, {"y": "growth(sum(revenue), 1, 'year')", "color_by_meaning": True}),
    "Callout, event and shade": (LINE, {"annotations": [
        {"type": "callout", "at": "max"}, {"type": "event", "at": "2025-03", "label": "New range"},
        {"type": "shade", "at": "2024-06", "to": "2024-08", "label": "Summer"}]}),
    "Difference and band": (BAR, {"annotations": [{"type": "difference", "at": "West", "to": "South"},
                                                  {"type": "band", "at": 200000, "to": 260000, "label": "Plan"}]}),
    "Legend, gridlines and footnote": (LINE | {"color": "channel"}, {"legend": "top", "gridlines": "none",
                                       "line_shape": "smooth", "footnote": "Source: sample sales"}),
    "Dark theme": (LINE | {"color": "channel"}, {"theme": "dark"}),
    "Print theme": (BAR | {"color": "channel"}, {"theme": "print"}),
}  # fmt: skip

_ANSWERS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
_WORDS = [
    "team", "support", "flexible", "hours", "meetings", "manager", "training", "tools", "workload", "pay", "office",
    "remote", "culture", "growth", "feedback", "deadlines", "customers", "laptop", "planning", "trust", "colleagues",
    "benefits", "commute", "career", "projects", "goals", "communication", "holidays", "onboarding", "mentoring",
    "focus", "lunch", "parking", "software", "priorities", "respect", "learning", "balance", "budget", "travel",
]  # fmt: skip


def generate_survey_csv(row_count: int = 400) -> str:
    rng = random.Random(1)
    lines = ["Team,Site,Age,My goals are clear,I have good tools,My workload is fair,Would recommend,Comment"]
    for _ in range(row_count):
        team = rng.choices(range(5), [5, 4, 3, 2, 2])[0]
        site = rng.choice(["Harbour", "Uptown"])
        age = round(rng.gauss(32 + 2 * team + 6 * (site == "Uptown"), 6))
        answers = [_ANSWERS[max(0, min(4, round(rng.gauss(mean, 1.1))))] for mean in (2.9, 2.3, 1.6)]
        comment = " and the ".join(rng.choices(_WORDS, [1 / rank for rank in range(2, len(_WORDS) + 2)], k=4))
        name, recommendation = (
            ["Sales", "Support", "Design", "Finance", "Legal"][team],
            rng.choice(["Yes", "Yes", "No", "Unsure"]),
        )
        lines.append(",".join([name, site, str(max(age, 18)), *answers, recommendation, comment]))
    return "\n".join(lines)


TABLES = {
    "survey": generate_survey_csv(),
    "budget": "Item,Change\nNew customers,$420000\nUpgrades,$185000\nPrice rise,$96000\n"
    "Discounts,-$74000\nChurn,-$238000",
    "signups": "Stage,People\nVisited,48200\nSigned up,19400\nActivated,11250\nTrial,5300\nPaid,2140",
    "offices": "Country,Latitude,Longitude,Sales,Target\nUnited States,40.7,-74.0,940,900\nBrazil,-23.6,-46.6,310,400\n"
    "Germany,52.5,13.4,620,560\nIndia,19.1,72.9,480,520\nSingapore,1.3,103.8,150,120\nAustralia,-33.9,151.2,270,300",
    "tasks": "Task,Start,Finish\nResearch,2025-01-06,2025-02-14\nDesign,2025-02-03,2025-03-21\n"
    "Build,2025-03-10,2025-06-13\nTest,2025-05-19,2025-07-11\nLaunch,2025-07-14,2025-07-25",
}


def load_dataset(directory: Path, tables: dict[str, str], *paths: Path) -> Dataset:
    for name, text in tables.items():
        (directory / f"{name}.csv").write_text(text + "\n")
    files = [*paths, *(directory / f"{name}.csv" for name in tables)]
    return Dataset(table for path in files for table in sources.read_source(path).tables)


def draw_chart(dataset: Dataset, *calls: Call) -> Chart:
    spec: dict[str, Any] = {}
    for call in calls:
        new_spec = patterns.apply_call(PatternCall.model_validate(call), spec, dataset)
        spec = validation.apply_patch(spec, patterns.diff_specs(spec, new_spec), dataset)
    return Chart(spec, dataset)


def generate_examples() -> Iterator[tuple[str, list[Call]]]:
    yield from ((name, [call]) for name, call in CHARTS.items())
    yield from ((name, [call, {"pattern": "change"} | change]) for name, (call, change) in CHANGES.items())


def write_gallery(dataset: Dataset) -> None:
    output_directory = DOCS_DIRECTORY / "gallery"
    output_directory.mkdir(exist_ok=True)
    for stale_path in output_directory.glob("*.png"):
        stale_path.unlink()
    page = [
        "# Gallery",
        "Every [pattern](patterns.md), drawn from the bundled sample and five small generated tables, with the calls "
        "that made it. `python scripts/make_gallery.py` writes this page.",
    ]
    for name, calls in generate_examples():
        page += {next(iter(CHARTS)): ["## Charts"], next(iter(CHANGES)): ["## Changes"]}.get(name, [])
        file_name = "-".join("".join(letter if letter.isalnum() else " " for letter in name.lower()).split()) + ".png"
        image = Image.open(io.BytesIO(draw_chart(dataset, *calls).png(scale=1))).convert("RGB")
        image.quantize(128, Image.Quantize.FASTOCTREE).save(output_directory / file_name, optimize=True)
        page += [
            f"### {name}",
            "\n".join(["```json", *map(json.dumps, calls), "```"]),
            f"![{name}](gallery/{file_name})",
        ]
    (DOCS_DIRECTORY / "gallery.md").write_text("\n\n".join(page) + "\n")


def generate_edge_case_csv(case: str) -> str:
    """Return CSV text for `case`: "long", "negative", "gaps", "one" or "fifty". All cases have the same columns."""
    rng = random.Random(2)
    names = {
        "long": [f"Department of {word.title()} and Regional Affairs" for word in _WORDS[:6]],
        "fifty": [f"Branch {number}" for number in range(1, 51)],
    }.get(case, ["Oslo", "Lima", "Cairo", "Perth", "Quito"])
    lines = ["Name,Date,Side,Amount,Cost,Answer"]
    for _ in range(1 if case == "one" else 600):
        month, name_index = rng.randrange(24), rng.randrange(len(names))
        amount = (
            rng.gauss(900 * (name_index - 2), 900)
            if case == "negative"
            else rng.uniform(20, 900) * (1 + name_index % 7)
        )
        cells = [names[name_index], f"{2023 + month // 12}-{month % 12 + 1:02}-15", rng.choice(["Buy", "Sell"])]
        cells += [f"{amount:.2f}", f"{rng.uniform(5, 400):.2f}", rng.choice(_ANSWERS)]
        if case == "gaps" and 7 < month < 12:
            continue
        lines.append(",".join("" if case == "gaps" and rng.random() < 0.06 else cell for cell in cells))
    return "\n".join(lines)


def generate_edge_case_calls() -> Iterator[Call]:
    by_name: Call = {"x": "name", "y": "amount"}
    yield {"pattern": "bar", "labels": True} | by_name
    yield {"pattern": "bar", "color": "side", "labels": True} | by_name
    yield {"pattern": "bar", "color": "side", "aggregate": "mean"} | by_name
    yield from ({"pattern": kind, "x": "date", "y": "amount", "color": "name"} for kind in ("line", "area", "heatmap"))
    yield from ({"pattern": kind} | by_name for kind in ("box", "strip", "pie", "waterfall", "pareto", "funnel"))
    yield {"pattern": "wordcloud"} | by_name
    yield from ({"pattern": kind, "color": "date"} | by_name for kind in ("slope", "dumbbell"))
    yield from ({"pattern": kind, "x": "amount"} for kind in ("histogram", "density"))
    yield {"pattern": "bubble", "x": "cost", "y": "amount", "size": "cost", "color": "side"}
    yield {"pattern": "bar_line", "also": ["cost"]} | by_name
    yield {"pattern": "likert", "x": "name", "color": "answer"}
    yield {"pattern": "line", "x": "date", "y": "amount", "facet": "name"}
    yield {"pattern": "kpi", "y": "amount"}


def write_edge_case_charts(scratch_directory: Path, output_directory: Path) -> None:
    """Write a PNG per case and pattern to `output_directory`, and print each error, repair and problem."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for case in ("long", "negative", "gaps", "one", "fifty"):
        dataset = load_dataset(scratch_directory, {case: generate_edge_case_csv(case)})
        for index, call in enumerate(generate_edge_case_calls()):
            name = f"{case}-{index:02}-{call['pattern']}"
            try:
                checked = checks.check_and_repair_chart(draw_chart(dataset, call))
            except ChartChatError as error:
                print(f"{name}: refused: {error}")
                continue
            (output_directory / f"{name}.png").write_bytes(checked.chart.png(scale=1))
            for finding in (*checked.repairs, *checked.problems):
                print(f"{name}: {finding.message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hard", type=Path, metavar="DIRECTORY")
    output_directory = parser.parse_args().hard
    with tempfile.TemporaryDirectory() as scratch_directory:
        os.environ["CHARTCHAT_HOME"] = scratch_directory
        if output_directory:
            write_edge_case_charts(Path(scratch_directory), output_directory)
        else:
            write_gallery(load_dataset(Path(scratch_directory), TABLES, SALES))


if __name__ == "__main__":
    main()
