import io
import zipfile
from datetime import datetime

import openpyxl
import pytest
from pptx import Presentation
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from chartchat.chart import export, patterns
from chartchat.chart.definition import ChartDefinition, Encoding
from chartchat.chart.export import cell_formats
from chartchat.data.dataset import Dataset
from chartchat.errors import RenderError
from chartchat.query.nodes import Aggregate, Arithmetic, ColumnRef, Query
from support.charts import build_chart, build_layered_spec, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

CHANNEL, REVENUE = encode_field("channel"), encode_measure("revenue")
POINTS = {"x": encode_measure("units", None), "y": encode_measure("revenue", None)}
HEATMAP = build_unit_spec("rect", y=CHANNEL, color=REVENUE) | {"title": "Heatmap"}
CELLS = ["00501", "1E5", "=1+1", "a\x01<b>", "http://localhost/x"]


def save_slides(specs, dataset, path, **options):
    (written,) = export.save_charts([build_chart(spec, dataset) for spec in specs], path, **options)
    return list(Presentation(written).slides)


def get_native_chart(slide):
    return next((shape.chart for shape in slide.shapes if getattr(shape, "has_chart", False)), None)


def read_values(chart):
    plot = chart.plots[0]
    return {(c, series.name): v for series in plot.series for c, v in zip(plot.categories, series.values, strict=True)}


@pytest.mark.parametrize(
    ("spec", "expected_type"),
    [
        (build_unit_spec(color=CHANNEL), XL_CHART_TYPE.COLUMN_STACKED),
        (build_unit_spec(color=CHANNEL, xOffset=CHANNEL), XL_CHART_TYPE.COLUMN_CLUSTERED),
        (
            build_unit_spec(x=REVENUE | {"stack": "normalize"}, y=encode_field("region"), color=CHANNEL),
            XL_CHART_TYPE.BAR_STACKED_100,
        ),
        (build_unit_spec("line", color=CHANNEL), XL_CHART_TYPE.LINE),
        (build_unit_spec("area", color=CHANNEL), XL_CHART_TYPE.AREA_STACKED),
    ],
)
def test_a_slide_holds_a_native_chart_with_the_plotted_values(data, tmp_path, spec, expected_type):
    (slide,) = save_slides([spec], data, tmp_path / "a.pptx")
    chart = get_native_chart(slide)
    rows = data.run_query("SELECT region, channel, sum(revenue) FROM shop GROUP BY ALL").rows
    expected = {(region, channel): total for region, channel, total in rows}
    assert chart.chart_type == expected_type
    assert read_values(chart) == expected
    header, *cells = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active.values
    assert {(row[0], name): value for row in cells for name, value in zip(header[1:], row[1:], strict=True)} == expected


def test_a_deck_has_a_slide_for_each_chart_and_a_picture_where_powerpoint_lacks_the_type(data, tmp_path):
    specs = [
        build_unit_spec({"type": "arc", "innerRadius": 60}, x=None, y=None, theta=REVENUE, color=CHANNEL),
        build_unit_spec("point", **POINTS, color=CHANNEL),
        build_unit_spec("point", **POINTS, size=encode_measure("order_id", None)),
        HEATMAP,
        build_unit_spec(column=CHANNEL),
    ]
    *native, heatmap, panels = save_slides(specs, data, tmp_path / "a.pptx")
    charts = list(map(get_native_chart, native))
    assert [chart.chart_type for chart in charts] == [
        XL_CHART_TYPE.DOUGHNUT,
        XL_CHART_TYPE.XY_SCATTER,
        XL_CHART_TYPE.BUBBLE,
    ]
    total = data.run_query("SELECT sum(revenue) FROM shop").rows[0][0]
    assert [sum(sum(series.values) for series in chart.series) for chart in charts] == [total] * 3
    for slide in (heatmap, panels):
        assert slide.shapes[-1].image.size[0] > 1500
    assert heatmap.shapes.title.text == "Heatmap"


def test_a_slide_keeps_the_title_subtitle_footnote_annotations_reply_and_sql(data, tmp_path):
    highlight = {"condition": {"test": "datum.region === 'East'", "value": "#ff0000"}, "value": "#cccccc"}
    spec = build_layered_spec(
        build_unit_spec(color=highlight),
        build_unit_spec("rule", x=None, y={"datum": 50_000}),
        build_unit_spec({"type": "text", "text": "Target"}, x={"value": 0}, y={"datum": 50_000}),
        title={"text": "Sales", "subtitle": "All years"},
        usermeta={"footnote": "Source: till"},
    )
    chart = build_chart(spec, data).bind_to_project(1, 1, reply="East leads.")
    (slide,) = Presentation(chart.save(tmp_path / "a.pptx")).slides
    assert [shape.text for shape in slide.shapes if shape.has_text_frame] == [
        "Sales",
        "All years",
        "Source: till",
        "Target",
    ]
    assert slide.notes_slide.notes_text_frame.text == f"East leads.\n\nSQL:\n{chart.sql}"
    assert "sum" in chart.sql.lower()
    native = get_native_chart(slide)
    assert [str(point.format.fill.fore_color.rgb) for point in native.series[0].points][:3] == [
        "CCCCCC",
        "FF0000",
        "CCCCCC",
    ]
    frame, rule = (next(shape for shape in slide.shapes if name in shape.name) for name in ("Chart", "Connector"))
    top, height = (float(native.element.xpath(f"//c:plotArea//c:manualLayout/c:{key}/@val")[0]) for key in "yh")
    fraction = 1 - ((rule.top - frame.top) / frame.height - top) / height
    assert fraction * native.value_axis.maximum_scale == pytest.approx(50_000, rel=1e-3)


def test_text_stays_text(tmp_path):
    select = f"SELECT unnest({CELLS}) AS region, 1.5::DOUBLE AS revenue".replace("\\x01", "\x01")
    dataset = Dataset([create_snapshot(tmp_path, "shop", select)])
    spec = build_unit_spec(y=REVENUE | {"title": "=Data!$A$2"}) | {"title": "=[x]'s: 1/2"}
    sheet = openpyxl.load_workbook(build_chart(spec, dataset).save(tmp_path / "a.xlsx")).active
    assert [cell.value.replace("_x0001_", "\x01") for cell in sheet["A"][1:]] == CELLS
    assert {cell.data_type for cell in (*sheet["A"], sheet["B1"])} == {"s"}
    assert not any(cell.hyperlink for cell in sheet["A"])
    (slide,) = save_slides([spec], dataset, tmp_path / "a.pptx")
    chart = get_native_chart(slide)
    assert list(chart.plots[0].categories)[:3] == CELLS[:3]
    assert chart.value_axis.axis_title.text_frame.text.replace("\u2060", "") == "=Data!$A$2"


def test_a_workbook_has_a_sheet_for_each_chart_with_typed_cells(data, tmp_path):
    line = build_unit_spec("line", x=encode_field("date", "temporal", timeUnit="yearmonth")) | {"title": "Heatmap"}
    charts = [build_chart(spec, data) for spec in (line, HEATMAP)]
    (path,) = export.save_charts(charts, tmp_path / "a.xlsx")
    months, heatmap = openpyxl.load_workbook(path).worksheets
    expected = data.run_query(
        "SELECT date_trunc('month', date)::TIMESTAMP, sum(revenue) FROM shop GROUP BY 1 ORDER BY 1"
    ).rows
    assert list(months.values)[1:] == expected
    assert isinstance(months["A2"].value, datetime)
    assert months._charts[0].series[0].val.numRef.f == "Heatmap!$B$2:$B$25"
    assert (heatmap.title, len(heatmap._images)) == ("Heatmap (2)", 1)
    assert list(heatmap.values)[1:] == charts[1].numbers().result.rows


@pytest.mark.parametrize("suffix", [".pptx", ".potx"])
def test_a_template_gives_its_size_and_layouts_but_not_its_slides(data, tmp_path, suffix):
    template, stream = Presentation(), io.BytesIO()
    template.slide_width = Inches(11)
    template.slide_layouts[1].name = "Brand content"
    template.slides.add_slide(template.slide_layouts[0]).shapes.title.text = "Last quarter's secret"
    template.save(stream)
    with zipfile.ZipFile(stream) as source, zipfile.ZipFile(path := tmp_path / f"brand{suffix}", "w") as target:
        for name in source.namelist():
            kind = b"template.main" if suffix == ".potx" else b"presentation.main"
            target.writestr(name, source.read(name).replace(b"presentation.main", kind))
    (slide,) = save_slides([build_unit_spec()], data, tmp_path / "a.pptx", template=path)
    assert (slide.slide_layout.name, Presentation(tmp_path / "a.pptx").slide_width) == ("Brand content", Inches(11))
    with zipfile.ZipFile(tmp_path / "a.pptx") as deck:
        assert not any(b"secret" in deck.read(name) for name in deck.namelist())


@pytest.mark.parametrize(
    ("name", "template", "expected_message"),
    [
        ("a.pptx", "missing.pptx", "Cannot read the template"),
        ("a.pptx", "text.pptx", "not a PowerPoint file"),
        ("text.pptx", "text.pptx", "is the template"),
        ("a.png", "text.pptx", "only to a PowerPoint file"),
    ],
)
def test_a_bad_template_writes_nothing(data, tmp_path, name, template, expected_message):
    (tmp_path / "text.pptx").write_text("text")
    with pytest.raises(RenderError, match=expected_message):
        build_chart(build_unit_spec(), data).save(tmp_path / name, template=tmp_path / template)
    assert [(path.name, path.read_text()) for path in tmp_path.glob("*.p*")] == [("text.pptx", "text")]


@pytest.mark.parametrize(
    ("labels", "largest_value", "expected"),
    [
        (["0%", "50%"], 0.5, "#,##0%"),
        (["0%", "2.5%"], 2.5, '#,##0.0"%"'),
        (["−$1.50", "$2.00"], 2, '"$"#,##0.00'),
        (["$0", "$500k", "$1M"], 1e6, '"$"#,##0.0,,"M";-"$"#,##0.0,,"M";"$"0'),
        (["2020", "2021"], 2021, "0"),
    ],
)
def test_the_number_format_follows_the_axis_labels(labels, largest_value, expected):
    assert cell_formats.infer_number_format(labels, largest_value, is_axis=True) == expected


@pytest.mark.parametrize("kind", ["bar_line", "radar"])
def test_a_chart_with_a_definition_exports_its_query_result(data, tmp_path, kind):
    revenue, profit = (Aggregate("sum", ColumnRef(name)) for name in ("revenue", "profit"))
    measures = (revenue, Arithmetic(profit, "percent", revenue)) if kind == "bar_line" else (revenue,)
    definition = ChartDefinition(Query("shop", (ColumnRef("region"),), measures), Encoding(kind=kind))
    (slide,) = save_slides([patterns.build_spec(definition, data)], data, tmp_path / "a.pptx")
    chart = get_native_chart(slide)
    expected = data.run_query("SELECT region, sum(revenue), 100 * sum(profit) / sum(revenue) FROM shop GROUP BY 1").rows
    for index, plot in enumerate(chart.plots, 1):
        values = dict(zip(plot.categories, plot.series[0].values, strict=True))
        assert values == pytest.approx({row[0]: row[index] for row in expected})
    assert len(chart.plots) == len(measures)
    assert chart.element.xpath("//c:valAx/c:numFmt/@formatCode")[1:] == ['#,##0"%"'] * (kind == "bar_line")


def test_a_table_is_a_native_table(data, tmp_path):
    definition = ChartDefinition(Query("shop", (ColumnRef("channel"),), (Aggregate("count"),)), Encoding(kind="table"))
    (slide,) = save_slides([patterns.build_spec(definition, data)], data, tmp_path / "a.pptx")
    _, *rows = ([cell.text for cell in row.cells] for row in slide.shapes[-1].table.rows)
    assert dict(rows) == {"Online": "200", "Store": "200", "Wholesale": "200", "Total": "600"}
