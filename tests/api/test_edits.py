import pytest

import chartchat
from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import build_spec
from chartchat.query.edits import AddFilter
from chartchat.query.nodes import Aggregate, ColumnRef, InSet, Query
from support import shop

ONLY_AVON = [AddFilter(InSet(ColumnRef("town"), ("Avon",)))]


@pytest.fixture
def project(shop_file):
    opened = chartchat.open(shop_file)
    query = Query("shop", (ColumnRef("town"),), (Aggregate("sum", ColumnRef("takings")),))
    opened.edit([{"op": "add", "path": "", "value": build_spec(ChartDefinition(query), opened.dataset)}])
    opened.use_tool("apply_pattern", shop.BAR | {"y": "items"})
    return opened


def test_edits_make_a_version_of_the_named_chart(project):
    turn = project.apply_edits(ONLY_AVON, 1, request="Only Avon")
    assert (turn.status, turn.chart.number, shop.plotted(turn.chart)) == ("done", 1, {"Avon": shop.BY_TOWN["Avon"]})
    assert project.history(1)[-1].summary == "Only Avon"


def test_a_preview_and_a_rejected_edit_store_no_version(project):
    assert shop.plotted(project.preview_edits(ONLY_AVON, 1)) == {"Avon": shop.BY_TOWN["Avon"]}
    assert project.apply_edits([AddFilter(InSet(ColumnRef("nothing"), ("x",)))], 1).status == "failed"
    assert len(project.history(1)) == 1
