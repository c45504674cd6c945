import openpyxl
import pytest

from support.files import get_column_names, get_column_values, get_rows, read_single_table, write_file

HEAD, BODY = "Item,Shop,Sold\n", "Nut,A,410\nBolt,B,735\nNail,A,222\n"


@pytest.mark.parametrize(
    "text",
    [
        HEAD + BODY + "Total,,1367\n",
        HEAD + BODY + ",TOTAL:,1367\n",
        HEAD + BODY + "\nGrand Total,,1368\n",
        HEAD + BODY + ",,1367\n",
        HEAD + BODY + "Total,,\n",
        HEAD + BODY + "Total (incl. other),,1500\n",
        HEAD + BODY + "Gesamtergebnis,,1367\n",
        HEAD + BODY + "All items,All,1367\n",
        HEAD + BODY + "Whole range,Any,1367\n",
        HEAD + BODY + "Total,,1367\nAverage,,455.67\n",
        HEAD + "Total,,1367\n" + BODY,
        HEAD + "Nut,A,410\nBolt,B,735\nSubtotal,,1145\nNail,A,222\nSubtotal,,222\nTotal,,1367\n",
    ],
)
def test_total_rows_are_excluded(tmp_path, text):
    table = read_single_table(write_file(tmp_path, text))
    assert get_column_values(table, "Sold") == [410, 735, 222]
    assert any(note.startswith("Set aside") for note in table.notes)


def test_a_total_of_rates_is_detected_by_position(tmp_path):
    assert get_column_values(
        read_single_table(write_file(tmp_path, "Team,Rate\nA,10%\nB,30%\nC,26%\nTotal,21%\n")), "Team"
    ) == ["A", "B", "C"]


def test_a_pivot_table_gets_its_groups_back(tmp_path):
    text = """
        Region,Item,Sum of Sold
        East,Nut,10
        ,Bolt,25
        East Total,,35
        West,Nut,7
        West Total,,7
        Grand Total,,42
    """
    assert get_rows(read_single_table(write_file(tmp_path, text))) == [
        ("East", "Nut", 10),
        ("East", "Bolt", 25),
        ("West", "Nut", 7),
    ]


def test_an_income_statement_keeps_its_sections(tmp_path):
    text = """
        Acme Ltd,,
        Profit and Loss,,
        ,,
        ,Jan 2024,Feb 2024
        Income,,
           Sales,"1,200.00","1,500.00"
           Fees,300.00,250.00
        Total Income,"1,500.00","1,750.00"
        Expenses,,
           Rent,400.00,400.00
           Wages,650.00,700.00
        Total Expenses,"1,050.00","1,100.00"
        Net Income,450.00,650.00
    """
    table = read_single_table(write_file(tmp_path, text))
    assert [row[:3] for row in get_rows(table)] == [
        ("Income", "Sales", 1200),
        ("Income", "Fees", 300),
        ("Expenses", "Rent", 400),
        ("Expenses", "Wages", 650),
    ]


def test_a_ledger_grouped_by_customer(tmp_path):
    text = """
        ,Date,Memo,Amount
        Ayr Ltd,,,
        ,2024-01-05,Nuts,100.5
        ,2024-01-19,Bolts,20
        Total for Ayr Ltd,,,120.5
        Ely Inc,,,
        ,2024-02-01,Nails,70
        Total for Ely Inc,,,70
        TOTAL,,,190.5
    """
    table = read_single_table(write_file(tmp_path, text))
    assert get_column_names(table) == ["Section", "Date", "Memo", "Amount"]
    assert (get_column_values(table, "Section"), get_column_values(table, "Amount")) == (
        ["Ayr Ltd", "Ayr Ltd", "Ely Inc"],
        [100.5, 20, 70],
    )


@pytest.mark.parametrize("by_sex_first", [False, True])
def test_a_total_among_the_values_of_a_column(tmp_path, by_sex_first):
    counts = {(year, sex): year - 2000 + n * 7 for year in (2021, 2022, 2023) for n, sex in enumerate(["Men", "Women"])}
    counts |= {(year, "Total"): counts[year, "Men"] + counts[year, "Women"] for year in (2021, 2022, 2023)}
    keys = sorted(counts, key=lambda key: key[::-1] if by_sex_first else key)
    table = read_single_table(
        write_file(tmp_path, "Year,Sex,People\n" + "".join(f"{y},{s},{counts[y, s]}\n" for y, s in keys))
    )
    assert (set(get_column_values(table, "Sex")), table.row_count) == ({"Men", "Women"}, 6)


@pytest.mark.parametrize("indent", ["", "  "])
def test_named_parents_stay_with_their_level(tmp_path, indent):
    lines = [(0, "Norland", 912), (1, "Coast", 512), (2, "Ayr", 301), (2, "Ely", 211), (1, "Hills", 400)]
    lines += [(2, "Rye", 150), (2, "Usk", 250)]
    table = read_single_table(
        write_file(tmp_path, "Place,People\n" + "".join(f"{indent * d}{name},{n}\n" for d, name, n in lines))
    )
    assert table.level == "level"
    assert get_rows(table) == [(name, n, depth + 1) for depth, name, n in lines]


def test_a_row_of_which_is_part_of_the_one_above(tmp_path):
    table = read_single_table(write_file(tmp_path, "Fuel,Use\nGas,50\nRenewables,31\nof which wind,12\nCoal,9\n"))
    assert get_column_values(table, table.level) == [1, 1, 2, 1]


def test_an_indent_in_a_cells_format_marks_a_child(tmp_path):
    book = openpyxl.Workbook()
    for label, units in [("Area", "Units"), ("East", 7), ("Ayr", 3), ("Ely", 4), ("West", 2), ("Rye", 2), ("Isles", 1)]:
        book.active.append([label, units])
        book.active.cell(book.active.max_row, 1).alignment = openpyxl.styles.Alignment(indent=len(label) == 3)
    book.save(tmp_path / "book.xlsx")
    assert [row[::2] for row in get_rows(read_single_table(tmp_path / "book.xlsx"))][:2] == [("East", 1), ("Ayr", 2)]


def test_a_firm_called_total_stays_though_one_figure_repeats_its_neighbours(tmp_path):
    text = "Firm,Town,Units,Cost\nAcme,Ayr,7,120.5\nTotal Care,Ely,816,3.25\nBolt,Rye,816,15\nCork,Usk,,40\n"
    assert read_single_table(write_file(tmp_path, text)).row_count == 4


def test_the_world_among_countries_is_pointed_out(tmp_path):
    table = read_single_table(
        write_file(tmp_path, "Place,People\nAsia,47\nChina,14\nIndia,15\nJapan,1\nSouth Africa,1\nWorld,80\n")
    )
    assert table.columns[0].wholes == ("Asia", "World")
    assert "counts twice" in table.notes[0]


@pytest.mark.parametrize("names", ["World Sport Arts Travel", "France,Germany,Spain,Other countries,Rest of Europe"])
def test_group_like_names_are_not_aggregate_members(tmp_path, names):
    rows = "".join(f"{name},{n * n + 3}\n" for n, name in enumerate(names.split("," if "," in names else " ")))
    assert read_single_table(write_file(tmp_path, f"Name,Views\n{rows}")).columns[0].wholes == ()
