"""Model-written files in the shapes that business tools export. Each must give exactly its leaf rows."""

from datetime import date

import pytest

from support.files import get_column_names, get_column_values, get_rows, read_single_table, read_tables, write_file

ADS_HEADER = "Campaign status,Campaign,Campaign type,Currency code,Impr.,Clicks,CTR,Avg. CPC,Cost\n"
ADS_ROWS = """\
Enabled,Brand,Search,USD,"12,400",930,7.50%,0.41,381.30
Enabled,Generic,Search,USD,"48,210","1,204",2.50%,1.12,"1,348.48"
Paused,Launch,Video,USD,"90,115",212,0.24%,2.05,434.60
"""
ADS_TOTALS = """\
Total: Campaigns, --, --,USD,"150,725","2,346",1.56%,0.92,"2,164.38"
Total: Account, --, --,USD,"151,900","2,401",1.58%,0.92,"2,210.11"
Total: Search, --,Search,USD,"60,610","2,134",3.52%,0.81,"1,729.78"
Total: Video, --,Video,USD,"90,115",212,0.24%,2.05,434.60
Total: Display, --,Display,USD,0,0, --,0,0.00
"""
PROFIT_AND_LOSS = """\
Harbour Supplies
Profit and Loss
"January - February, 2024"

,Jan 2024,Feb 2024,Total
Income,,,
   Services,500.00,,500.00
      Design,"2,250.00",975.00,"3,225.00"
      Repairs,110.50,80.00,190.50
   Total Services,"$2,860.50","$1,055.00","$3,915.50"
   Sales of Product,912.75,44.00,956.75
Total Income,"$3,773.25","$1,099.00","$4,872.25"
Cost of Goods Sold,,,
   Materials,405.00,120.00,525.00
Total Cost of Goods Sold,$405.00,$120.00,$525.00
Gross Profit,"$3,368.25",$979.00,"$4,347.25"
Expenses,,,
   Automobile,,,
      Fuel,349.41,60.10,409.51
   Total Automobile,$349.41,$60.10,$409.51
   Rent,900.00,900.00,"1,800.00"
Total Expenses,"$1,249.41",$960.10,"$2,209.51"
Net Operating Income,"$2,118.84",$18.90,"$2,137.74"
Other Expenses,,,
   Penalties,250.00,30.00,280.00
Total Other Expenses,$250.00,$30.00,$280.00
Net Other Income,-$250.00,-$30.00,-$280.00
Net Income,"$1,868.84",-$11.10,"$1,857.74"

"Monday, Mar 04, 2024 10:12:00 AM GMT-8 - Accrual Basis"
"""


def get_assumption_kinds(table_or_column):
    return [assumption.kind for assumption in table_or_column.assumptions]


@pytest.mark.parametrize("body", [ADS_ROWS + ADS_TOTALS, ADS_TOTALS + ADS_ROWS], ids=["below", "above"])
def test_an_ad_report_with_a_total_for_each_campaign_type(tmp_path, body):
    text = 'Campaign report\n"March 1, 2024 - March 31, 2024"\n' + ADS_HEADER + body
    table = read_single_table(write_file(tmp_path, text))
    assert get_column_values(table, "Cost") == [381.3, 1348.48, 434.6]
    assert get_assumption_kinds(table) == ["excluded_totals"]


def test_summaries_by_category_need_no_word_for_total(tmp_path):
    text = """
        Ad set,Placement,Spend
        Spring,Feed,412
        Summer,Feed,237
        Autumn,Stories,95
        Winter,Reels,181
        Feed ads,,649
        Stories ads,,95
        Whole account,,925
    """
    assert get_column_values(read_single_table(write_file(tmp_path, text)), "Spend") == [412, 237, 95, 181]


def test_a_profit_and_loss_with_parent_accounts_and_derived_lines(tmp_path):
    table = read_single_table(write_file(tmp_path, PROFIT_AND_LOSS))
    assert [(*row[:3], row[-1]) for row in get_rows(table)] == [
        ("Income", "Services", "Services", 500),
        ("Income", "Services", "Design", 3225),
        ("Income", "Services", "Repairs", 190.5),
        ("Income", "Income", "Sales of Product", 956.75),
        ("Cost of Goods Sold", "Cost of Goods Sold", "Materials", 525),
        ("Expenses", "Automobile", "Fuel", 409.51),
        ("Expenses", "Expenses", "Rent", 1800),
        ("Other Expenses", "Other Expenses", "Penalties", 280),
    ]


@pytest.mark.parametrize(("first", "last"), [("Gross Profit", "Net Profit"), ("Deckungsbeitrag", "Left over")])
def test_a_statement_with_blank_lines_and_no_indentation(tmp_path, first, last):
    text = f"""
        Profit and Loss
        For the year ended 31 March 2024

        Account,2024

        Trading Income,
        Sales,8200
        Interest,300
        Total Trading Income,8500

        Less Cost of Sales,
        Purchases,2500
        Total Cost of Sales,2500

        {first},6000

        Operating Expenses,
        Rent,1200
        Power,400
        Wages,1600
        Total Operating Expenses,3200

        {last},2800
        Margin,33%
    """
    assert get_column_values(read_single_table(write_file(tmp_path, text)), "2024") == [
        8200,
        300,
        2500,
        1200,
        400,
        1600,
    ]


def test_a_statement_that_indents_by_column(tmp_path):
    text = """
        ,,,Amount
        Income,,,
        ,Fees,,710
        ,Grants,,
        ,,State,420
        ,,Federal,135
        ,Total Grants,,555
        Total Income,,,1265
        Expense,,,
        ,Rent,,380
        Total Expense,,,380
        Net Income,,,885
    """
    table = read_single_table(write_file(tmp_path, text))
    assert [row[-2:] for row in get_rows(table)] == [("Fees", 710), ("State", 420), ("Federal", 135), ("Rent", 380)]


def test_the_derived_lines_of_a_statement_without_totals_stay_and_are_marked(tmp_path):
    text = "Line,Amount\nRevenue,9120\nCost of sales,3410\nGross profit,5710\nWages,2200\nRent,830\nEBITDA,2680\n"
    table = read_single_table(write_file(tmp_path, text))
    assert (table.row_count, table.level, table.column("Line").wholes) == (6, None, ("Gross profit", "EBITDA"))


def test_a_balance_sheet_keeps_a_leaf_that_is_labelled_like_a_result(tmp_path):
    text = """
        ,Total
        Liabilities,
           Loan,"4,000.00"
           Card,157.72
        Total Liabilities,"4,157.72"
        Equity,
           Opening Balance,"-1,337.50"
           Net Income,"1,642.46"
        Total Equity,304.96
        TOTAL LIABILITIES AND EQUITY,"4,462.68"
    """
    assert get_column_values(read_single_table(write_file(tmp_path, text)), "Total") == [4000, 157.72, -1337.5, 1642.46]


def test_an_order_export_fills_labels_and_counts_each_amount_once(tmp_path):
    text = """
        Name,Email,Financial Status,Paid at,Total,Discount Code,Lineitem quantity,Lineitem name,Billing Zip,Notes
        #1003,ann@example.com,paid,2024-03-14 10:00:00 -0400,42.00,SPRING,1,Mug,02134,
        #1003,ann@example.com,,,,,2,Tray,,
        #1002,ann@example.com,pending,,9.00,,1,Spoon,02134,
        #1001,bo@example.com,refunded,2024-03-12 09:00:00 -0400,30.00,,3,Mug,10001,
        #1001,bo@example.com,,,,,4,Napkin,,
        #1001,bo@example.com,,,,,1,Tray,,
    """
    table = read_single_table(write_file(tmp_path, text))
    assert get_column_values(table, "Financial Status") == ["paid", "paid", "pending", *["refunded"] * 3]
    assert get_column_values(table, "Discount Code") == ["SPRING", "SPRING", None, None, None, None]
    assert get_column_values(table, "Total") == [42, None, 9, 30, None, None]
    assert get_assumption_kinds(table) == ["continuation_rows"]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Team,Score\nAnn,Red,1\nBo,,2\nCy,Blue,3\nDi,,4\nEd,Red,7\n",
        "Entry,Debit account,Credit account,Sum\nJ1,Rent,,5\nJ1,,Bank,5\nJ2,Gas,,7\nJ2,,Card,7\nJ3,Tea,,2\nJ3,,Tin,2\n",
        "Plan,Month,Cancel reason\nA1,Jan,\nA1,Feb,price\nB2,Jan,\nB2,Feb,\nB2,Mar,moved\n",
    ],
)
def test_ordinary_blanks_are_not_filled(tmp_path, text):
    assert read_single_table(write_file(tmp_path, text)).assumptions == ()


def test_a_payout_that_equals_earlier_charges_is_a_record(tmp_path):
    text = """
        id,Type,Created (UTC),Amount,Fee,Net
        txn_a1,charge,2024-03-01 10:00,120.35,3.79,116.56
        txn_b2,charge,2024-03-02 11:30,80.10,2.62,77.48
        txn_c3,charge,2024-03-02 12:30,15.00,0.74,14.26
        txn_d4,payout,2024-03-04 00:00,208.30,0.00,208.30
    """
    table = read_single_table(write_file(tmp_path, text))
    assert (table.row_count, table.level) == (4, None)


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("{}\n", "Section"),
        ("Account: {}\n", "Account"),
        ("Account,{}\nCurrency,USD\n", "Account"),
        ("{}\n\n", "Section"),
    ],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_blocks_with_one_header_are_one_table(tmp_path, template, name, gap):
    header = "Symbol,Class,Market Value\n"
    blocks = {"Joint": "AAA,Equity,70\nBBB,Bond,31\nTotal,,101\n", "Roth": "CCC,Bond,12\n", "Trust": "AAA,Equity,9\n"}
    text = gap.join(template.format(account) + header + rows for account, rows in blocks.items())
    combined, *parts = read_tables(write_file(tmp_path, text))
    assert get_column_names(combined) == [name, "Symbol", "Class", "Market Value"]
    assert [row[::3] for row in get_rows(combined)] == [("Joint", 70), ("Joint", 31), ("Roth", 12), ("Trust", 9)]
    assert [part.part_of for part in parts] == [combined.name] * 3
    assert not combined.name_from_cells


@pytest.mark.parametrize(
    ("titles", "header"), [(("Revenue", "Headcount"), "Region,2023,2024"), (("Budget", "Actual"), "Region,Rent,Wages")]
)
def test_blocks_that_cannot_be_added_stay_apart(tmp_path, titles, header):
    text = "\n".join(f"{title}\n{header}\nEast,5,61\nWest,17,8\n" for title in titles)
    assert [table.row_count for table in read_tables(write_file(tmp_path, text))] == [2, 2]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Nth day,30 days,7 days,1 day", "0000,9,4,1\n0001,10,5,2\n"),
        ("Date,7,14,30", "2024-03-01,9,4,1\n2024-03-02,10,5,2\n"),
        ("Cohort,0,1,2", "Spring,9,4,1\nSummer,10,5,2\n"),
        ("Page,28 days", "Home,9\nShop,10\n"),
    ],
)
def test_stacked_tables_whose_headers_start_with_digits(tmp_path, header, rows):
    comment = "# ----------\n# Start date: 20240301\n# End date: 20240331\n"
    text = (
        f"{comment}Source,Users\nDirect,40\nMail,12\n\n{comment}{header}\n{rows}\n{comment}Event,Count\nview,7\nbuy,2\n"
    )
    tables = read_tables(write_file(tmp_path, text))
    assert [get_column_names(table) for table in tables] == [["Source", "Users"], header.split(","), ["Event", "Count"]]


@pytest.mark.parametrize("comment", ["# restarted", "#restarted", "# restarted, again", "# a, b, c, d", "// restarted"])
def test_comments_between_rows_are_excluded(tmp_path, comment):
    table = read_single_table(
        write_file(tmp_path, f"Probe,Litres\nnorth,1\n{comment}\nsouth,2\neast,9\n{comment}\nwest,4\n")
    )
    assert get_rows(table) == [("north", 1), ("south", 2), ("east", 9), ("west", 4)]


@pytest.mark.parametrize("labels", [("#red", "#blue", "#tan"), ("# of staff", "Sites", "Vans")])
def test_labels_that_start_with_a_hash_are_data(tmp_path, labels):
    text = "Name,Count\n{},5\n{},8\n{},2\n".format(*labels)
    assert get_column_values(read_single_table(write_file(tmp_path, text)), "Name") == list(labels)


def test_an_issue_tracker_export(tmp_path):
    text = """
        Issue key,Status,Created,Fix Version/s,Time Spent,Sprint,Sprint
        APP-1,Done,12/Jan/24 3:45 PM,2.1,1h 30m,S1,S2
        APP-2,done,15/Jan/24 9:00 AM,2.10,2h,S1,
        APP-3,Done,02/Feb/24 11:20 AM,2.9,45m,S2,
    """
    table = read_single_table(write_file(tmp_path, text))
    assert table.column("Fix Version/s").order == ("2.1", "2.9", "2.10")
    assert (get_column_values(table, "Time Spent"), table.column("Time Spent").unit) == ([1.5, 2, 0.75], "hours")
    assert get_column_values(table, "Status") == ["Done"] * 3
    assert get_column_values(table, "Created")[2].date() == date(2024, 2, 2)
