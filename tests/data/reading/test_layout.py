from datetime import date

import pytest

from chartchat.data import sources
from support.files import (
    get_column_names,
    get_column_values,
    get_rows,
    read_single_table,
    read_tables,
    write_file,
    write_workbook,
)

STOCK = ["Item", "Units", "Cost"], [("Nut", 4, 1.5), ("Bolt", 7, 2.25), ("Nail", 2, 0.5)]
BODY = "Nut,4,1.5\nBolt,7,2.25\nNail,2,0.5\n"
HEAD = "Item,Units,Cost\n"


@pytest.mark.parametrize(
    "text",
    [
        "Stock report\n" + HEAD + BODY,
        "Stock, by item,\n,,\n" + HEAD + BODY,
        "Stock report, March\n" + HEAD + BODY,
        "Account:,10442\nCurrency:,EUR\nOpening balance,12.50\n\n" + HEAD + BODY,
        "Account:,10442\nFrom,2024-01-01\n" + HEAD + BODY,
        "Warehouse,North\nShelf,12\nKeeper,Ann\nBins,40\nDoors,2\n" + HEAD + BODY,
        "# made by a script, version 2\n# do not edit\n" + HEAD + BODY,
        HEAD + "\n" + BODY,
        HEAD + "----,-----,----\n" + BODY,
        HEAD + BODY.replace("\n", "\n\n"),
        (HEAD + BODY).replace("\n", "\r\r\n"),
        HEAD + BODY + "\nSource: stores\nAll costs are before tax\n",
        HEAD + BODY + "* estimated,,\n",
        HEAD + BODY + "\n1),Counted in May,\n2),Without spares,\n",
        HEAD + BODY + "\nRows,3\n",
        HEAD + BODY + ",,\nChecked by,Ann,2 May\n",
        HEAD + BODY + "(3 rows)\n",
        HEAD + "Nut,4,1.5\nBolt,7,2.25\n" + HEAD + "Nail,2,0.5\n",
        "Stock page 1\n" + HEAD + "Nut,4,1.5\nBolt,7,2.25\n\nStock page 2\n" + HEAD + "Nail,2,0.5\n",
        ",,,,\n" + "".join(f",,{line}\n" for line in (HEAD + BODY).splitlines()),
        "".join(line.replace(",", ",,", 1) + ",\n" for line in (HEAD + BODY).splitlines()),
        "|Item|Units|Cost|\n|---|---|---|\n" + "".join(f"|{row.replace(',', '|')}|\n" for row in BODY.splitlines()),
        "Item   Units  Cost\nNut    4      1.5\nBolt   7      2.25\nNail   2      0.5\n",
        "sep=;\n" + (HEAD + BODY).replace(",", ";"),
        HEAD + ",pcs,EUR\n" + BODY,
        HEAD + ",-,\n" + BODY,
    ],
)
def test_finds_the_table_in_its_surroundings(tmp_path, text):
    table = read_single_table(write_file(tmp_path, text))
    assert (get_column_names(table), get_rows(table)) == STOCK


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("name,score\nAnn,pending\nBo,3\nCy,4\nDi,5\nEd,6\n", 5),
        ("name,a,b\nAnn,,\nBo,3,4\nCy,,\nDi,5,6\nEd,,\n", 5),
        ("name,city\nAnn,Rome\nBo,\nCy,Oslo\nDi,\n", 4),
        ("name\nAnn\nBo\n", 2),
        ("size\n1\n2\n3\n", 3),
        ("firm,country,sales\nShell,UK,30\nEni,Italy,20\nTotal,France,25\n", 3),
        ("film,gross\nAlien,10\nHeat,20\nTotal Recall,26\n", 3),
        ("step,n\na,1\nb,1\nc,2\nd,4\n", 4),
        ("town,people\nA,500\nB,300\nC,200\n", 3),
        ("source,visits\nSearch,10\nDirect,4\nReport link,2\n", 3),
        ("account,balance\nAccount A,10\nAccount B,4\nAccount C,2\n", 3),
        ("title,year,score\nUp,2009,8\nCars,2006,\nJaws,1975,7\n", 3),
        ("shop,sold\nA,2010\nB,31\nC,2015\nD,12\n", 4),
        ("date,what,sum\n,Opening balance,10\n2024-01-02,Rent,-4\n2024-01-03,Pay,9\n", 3),
        ("a,b,c\n1,2,3\n", 1),
        ("team,size\n" + "a,1e308\nb,-1e308\nc,5\nd,1e-300\n" * 5, 20),
        ("name,city\nAnn,Rome\n", 1),
        ("name,sales\nAnn,5\n", 1),
        ("name,note,,score,city\nAnn,x1,,3,Rome\nBo,y1,,4,Oslo\n", 2),
        ("question,answer\nWhy is the sky blue on a clear day?,Light\nWho wrote the longest book of them all?,\n", 2),
    ],
)
def test_a_plain_table_comes_through_whole(tmp_path, text, count):
    table = read_single_table(write_file(tmp_path, text))
    assert table.row_count == count
    assert [name for name in get_column_names(table) if "unread" not in name] == list(
        filter(None, text.split("\n")[0].split(","))
    )


def test_notes_list_the_excluded_rows(tmp_path):
    table = read_single_table(write_file(tmp_path, "Stock report\n" + HEAD + BODY + "\nSource: stores\n"))
    assert table.notes == (
        "Set aside 1 row above the data: 'Stock report'.",
        "Set aside 1 row below the data: 'Source: stores'.",
    )


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    table = read_single_table(write_file(tmp_path, "2024-01-31,Rent,-400.5\n2024-02-01,Pay,900\n2024-02-02,Food,-20\n"))
    assert (get_column_names(table), table.row_count) == (["Date", "Category", "Value"], 3)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (
            ",Men,,Women,\nTown,Old,Young,Old,Young",
            ["Town", "Men / Old", "Men / Young", "Women / Old", "Women / Young"],
        ),
        ("Town,2023,,2024,\n,Q1,Q2,Q1,Q2", ["Town", "2023 / Q1", "2023 / Q2", "2024 / Q1", "2024 / Q2"]),
        (
            "Town,Sales,Sales,Cost,Cost\n,2023,2024,2023,2024",
            ["Town", "Sales / 2023", "Sales / 2024", "Cost / 2023", "Cost / 2024"],
        ),
        ("Town,n,n,,x", ["Town", "n", "n (2)", "Column 4", "x"]),
        ("Town,1,2,3,4", ["Town", "1", "2", "3", "4"]),
        (",2021,2022,2023,Total", ["Category", "2021", "2022", "2023", "Total"]),
        ('Town,"Net\nsales",b,c,d', ["Town", "Net sales", "b", "c", "d"]),
        ("Sum of Sales,Column Labels,,,\nRow Labels,a,b,c,d", ["Row Labels", "a", "b", "c", "d"]),
    ],
)
def test_names_from_the_header(tmp_path, header, expected):
    table = read_single_table(write_file(tmp_path, header + "\nAyr,11,52,33,14\nEly,25,16,47,8\nRye,9,31,22,64\n"))
    assert (get_column_names(table), table.row_count) == (expected, 3)


def test_a_survey_export_with_three_header_rows(tmp_path):
    text = """
        StartDate,Duration (in seconds),Q1,Q2
        Start Date,Duration (in seconds),How was it?,Your age
        "{""ImportId"":""a""}","{""ImportId"":""b""}","{""ImportId"":""c""}","{""ImportId"":""d""}"
        2024-03-01 10:00:00,61,Good,34
        2024-03-01 11:00:00,75,Poor,51
        2024-03-02 09:30:00,40,Fair,28
    """
    table = read_single_table(write_file(tmp_path, text))
    assert get_column_names(table) == ["Start Date", "Duration (in seconds)", "Q1 / How was it?", "Q2 / Your age"]
    assert get_column_values(table, "Q2 / Your age") == [34, 51, 28]


def test_facts_about_each_series_are_no_rows(tmp_path):
    text = """
        Series Description,Short rate,Long rate
        Unit:,Percent,Percent
        Multiplier:,1,1
        Unique Identifier:,R/1,R/2
        Time Period,S1,S2
        2024-01-02,5.1,4.2
        2024-01-03,ND,4.3
        2024-01-04,5.3,4.4
    """
    table = read_single_table(write_file(tmp_path, text))
    assert get_column_names(table)[1:] == ["Short rate", "Long rate"]
    assert (get_rows(table)[0], table.row_count) == ((date(2024, 1, 2), 5.1, 4.2), 3)


def test_stacked_tables_take_their_captions(tmp_path):
    text = "Stock\n" + HEAD + BODY + "\nStaff\nRole,Heads\nCook,2\nClerk,5\n\nSpares\n" + HEAD + "Cog,1,9.5\nPin,3,1\n"
    tables = read_tables(write_file(tmp_path, text))
    assert [(table.name, table.row_count) for table in tables] == [
        ("data", 5),
        ("data_staff", 2),
        ("data_stock", 3),
        ("data_spares", 2),
    ]


def test_tables_side_by_side(tmp_path):
    text = "Item,Units,,Role,Heads\nNut,4,,Cook,2\nBolt,7,,Clerk,5\nNail,2,,,\n"
    left, right = read_tables(write_file(tmp_path, text))
    assert (get_rows(left), get_rows(right)) == ([("Nut", 4), ("Bolt", 7), ("Nail", 2)], [("Cook", 2), ("Clerk", 5)])


def test_years_then_months_in_one_column_are_two_tables(tmp_path):
    years, months = read_tables(
        write_file(tmp_path, "Period,Sold\n2022,40\n2023,55\n2023 JAN,4\n2023 FEB,6\n2023 MAR,5\n")
    )
    assert (get_column_values(years, "Sold"), get_column_values(months, "Period")[1]) == ([40, 55], date(2023, 2, 1))


def test_a_workbook_with_a_cover_merges_and_formats(tmp_path):
    data = [
        ["Harvest"],
        ["Farm", "Crop", "Sold", None, "Plot"],
        [None, None, "Share", "Value", None],
        ["Hill", "Oats", 0.45, 120.5, 7],
        [None, "Rye", 0.07, 80, 12],
        ["Dale", "Oats", 0.48, 99, 130],
    ]
    formats = {
        f"{column}{row}": code
        for row in (4, 5, 6)
        for column, code in zip("CDE", ("0%", '"£"0.00', "0000"), strict=True)
    }
    sheets = {"Contents": [["Table", "About"], ["1", "Harvest by farm"]], "Data": data}
    path = write_workbook(
        tmp_path, sheets, merges=["A1:E1", "A2:A3", "B2:B3", "C2:D2", "E2:E3", "A4:A5"], formats=formats
    )
    table = read_single_table(path)
    assert get_column_names(table) == ["Farm", "Crop", "Sold / Share", "Sold / Value", "Plot"]
    assert get_rows(table)[1] == ("Hill", "Rye", 7, 80, "0012")
    assert [column.unit for column in table.columns] == [None, None, "%", "£", None]
    assert "Set aside sheets that hold no data: Contents." in table.notes


def test_a_small_summary_comes_after_the_data(tmp_path):
    sheets = {"Summary": [["What", "Sum"], ["a", 1], ["b", 5]], "Sales": [["n", "x"], *([n, n % 7] for n in range(60))]}
    assert [table.name for table in read_tables(write_workbook(tmp_path, sheets))] == ["sales", "summary"]


@pytest.mark.parametrize(
    ("header", "columns", "first"),
    [
        ("Town,2021,2022", ["Town", "Year", "Value"], ("Ayr", 2021, 1)),
        ("Town,Sales 2021,Sales 2022", ["Town", "Year", "Sales"], ("Ayr", 2021, 1)),
        ("Town,2021 [YR2021],2022 [YR2022]", ["Town", "Year", "Value"], ("Ayr", 2021, 1)),
        ("Town,Dec,Jan", ["Town", "Month", "Value"], ("Ayr", "Dec", 1)),
        ("Town,2011-11,2011-12", ["Town", "Month", "Value"], ("Ayr", date(2011, 11, 1), 1)),
        ("Town,2021/22,2022/23", ["Town", "Year", "Value"], ("Ayr", "2021/22", 1)),
        ("Town,2024 Q1,2024 Q2", ["Town", "Quarter", "Value"], ("Ayr", date(2024, 1, 1), 1)),
    ],
)
def test_periods_across_the_columns_give_a_long_form(tmp_path, header, columns, first):
    wide, long = sources.read_source(write_file(tmp_path, header + "\nAyr,1,52\nEly,,16\nRye,7,9\n")).tables
    assert (long.long_of, get_column_names(long), get_rows(long)[0], long.row_count) == (wide.name, columns, first, 5)


def test_months_across_keep_the_order_of_the_columns(tmp_path):
    _, long = sources.read_source(write_file(tmp_path, "Town,Nov,Dec,Jan,Total\nAyr,1,5,2,8\nEly,3,1,6,10\n")).tables
    assert (long.column("Month").order, sum(get_column_values(long, "Value"))) == (("Nov", "Dec", "Jan"), 18)


@pytest.mark.parametrize(
    "text",
    [
        "Town,In,Out\nAyr,2010,2011\nEly,500,61\nRye,7,80\n",
        "Town,Stock\n\nAyr,1879\nEly,861\nRye,11\n",
        "Town,Stock\nEly,861\n\nAyr,1879\nRye,11\n",
    ],
)
def test_amounts_that_look_like_years_are_no_header(tmp_path, text):
    assert read_single_table(write_file(tmp_path, text)).row_count == 3


@pytest.mark.parametrize("header", ["Town,Stock", ",Stock"])
def test_a_narrower_table_under_a_wide_one(tmp_path, header):
    text = f"Town,Sex,In,Out\nAyr,F,1,2\nEly,M,3,4\n\nStores\n{header}\nAyr,5\nEly,6\n"
    first, second = read_tables(write_file(tmp_path, text))
    assert (first.row_count, get_column_values(second, "Stock")) == (2, [5, 6])


def test_numbered_columns_are_not_years(tmp_path):
    header = ",".join(f"metric_{number}" for number in (0, 7, 1900, 1997, 1998))
    assert len(sources.read_source(write_file(tmp_path, f"id,{header}\na,1,5,2,8,3\nb,4,9,7,1,6\n")).tables) == 1
