import pytest

from chartchat.sample import SALES

pytestmark = pytest.mark.live


def test_a_turn_a_chart_and_a_finding_show_themselves():
    import nbformat
    from nbclient import NotebookClient

    cells = [
        f"import chartchat, pandas\nproject = chartchat.open(pandas.read_csv({str(SALES)!r}))",
        "project.ask('total units by region')",
        "project.chart",
        "project.explore()[0]",
    ]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(book, timeout=300).execute()
    turn, chart, finding = (cell.outputs[-1].data for cell in book.cells[1:])
    assert "West" in turn["text/html"]
    assert chart["image/png"].startswith("iVBOR")
    assert all("data:image/png;base64,iVBOR" in shown["text/html"] for shown in (turn, finding))
