"""The rows and layers of a Forecast annotation: a dashed line and a shaded interval after each series."""

from typing import TYPE_CHECKING

from chartchat.chart.definition import Forecast
from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.layout import Layout, format_datum
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import periods

if TYPE_CHECKING:
    from chartchat.chart.forecast.series import ChartForecast

VALUE, LOWER, UPPER = "_forecast", "_forecast_lower", "_forecast_upper"


def add_forecast_rows(plot: Plot) -> None:
    """Replace the partial periods of `plot` with rows for the forecast ones, or add a note on why there is none."""
    annotation = next((item for item in plot.definition.annotations if isinstance(item, Forecast)), None)
    if annotation is None:
        return
    from chartchat.chart.forecast.series import compute_forecast  # NumPy loads only for a forecast

    try:
        if plot.kind != "line" or not plot.is_listed or plot.x is None or not plot.x.time_unit:
            raise InvalidRequestError("It is drawn only on a line over time.")
        forecast = compute_forecast(plot.resolved, annotation.horizon)
    except (InvalidRequestError, ClarificationRequired) as error:
        plot.notes.append(f"No forecast. {str(error).removesuffix('.')}")
        return
    time, unit = forecast.time_field, forecast.unit
    group_ids = [field.id for field in plot.resolved.fields if field.role == "dimension" and field != time]
    rows: list[Row] = [
        row | dict.fromkeys((VALUE, LOWER, UPPER))
        for row in plot.rows
        if periods.get_period_index(row[time.id], unit) not in forecast.partial_indexes
    ]
    for series in forecast.series:
        keys: Row = dict(zip(group_ids, series.group, strict=True))
        keys |= {plot.color.id: series.measure.label} if plot.folded_measures and plot.color else {}
        last = max((row for row in rows if keys.items() <= row.items()), key=lambda row: row[time.id])
        last |= dict.fromkeys((VALUE, LOWER, UPPER), last[plot.value.id])  # joins the dashed line to the solid one
        estimates = zip(series.forecast.values, series.forecast.lower, series.forecast.upper, strict=True)
        for index, estimate in zip(series.future_indexes, estimates, strict=True):
            start = periods.get_period_start(index, unit)
            moment = start.year if time.type == "integer" else start.date() if time.type == "date" else start
            rounded = (float(f"{number:.6g}") for number in estimate)
            rows.append(
                last | {time.id: moment, plot.value.id: None} | dict(zip((VALUE, LOWER, UPPER), rounded, strict=True))
            )
    rows.sort(key=lambda row: row[time.id])
    plot.replace_rows(rows, plot.column_types | dict.fromkeys((VALUE, LOWER, UPPER), "number"))
    plot.notes.append(_describe_forecast(forecast))


def add_forecast_layers(plot: Plot, layout: Layout) -> None:
    if VALUE not in plot.column_types:
        return
    main, number = layout.main, {"type": "quantitative"}
    shared = {
        name: encodings.strip_guides(main["encoding"][name]) for name in ("x", "color") if name in main["encoding"]
    }
    color = {"color": main["mark"].get("color", plot.theme.palette[0])} if "color" not in shared else {}
    titles = {VALUE: "Forecast", LOWER: "Lower bound", UPPER: "Upper bound"}
    guide = {"axis": main["encoding"]["y"].get("axis")}
    tooltip = [
        main["encoding"]["x"],
        *({"field": field, "title": title} | number | guide for field, title in titles.items()),
    ]
    transform: Spec = {"transform": [{"filter": f"isValid({format_datum(VALUE)})"}]}
    is_past = f"isValid({format_datum(plot.value.id)}) || !isValid({format_datum(VALUE)})"
    for layer in (layer for layer in layout.layers.values() if "data" not in layer):
        layer["transform"] = [{"filter": is_past}, *layer.get("transform", ())]
    layout.layers["forecast_interval"] = transform | {
        "mark": {"type": "area", "opacity": 0.18, "tooltip": False} | color,
        "encoding": shared | {"y": {"field": LOWER} | number, "y2": {"field": UPPER}},
    }
    layout.layers["forecast"] = transform | {
        "mark": {"type": "line", "strokeDash": [6, 4]} | color,
        "encoding": shared | {"y": {"field": VALUE} | number, "tooltip": list(map(encodings.encode_tooltip, tooltip))},
    }


def _describe_forecast(forecast: ChartForecast) -> str:
    from chartchat.chart.forecast.models import INTERVAL_PERCENT
    from chartchat.chart.forecast.series import METHOD_NAMES

    text = f"Dashed: forecast with its {INTERVAL_PERCENT}% interval"
    if len(forecast.series) > 1:
        return text
    series = forecast.series[0]
    return (
        f"{text}, by {METHOD_NAMES[series.forecast.method]}; "
        f"back-test error {series.format_error(series.forecast.backtest)}"
    )
