"""Generated tables of different shapes, and a one-line summary of how a conversation with `builtin` ends."""

import csv
import random
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgspec

import chartchat
from chartchat.agent.builtin import plan_request
from chartchat.chart.definition import apply_edits
from chartchat.query.resolve import resolve_query
from chartchat.sample import SALES

MAX_LISTED_ROWS = 6
FIRST_NAMES = ["Ana", "Ben", "Chloe", "Dev", "Elif", "Femi", "Gus", "Hana", "Ivo", "Jun"]
LAST_NAMES = ["Adler", "Brook", "Castro", "Dunn", "Eze", "Falk", "Gray", "Holm", "Ito"]


def _pick_date(rng, days=900):
    return date(2023, 1, 1) + timedelta(rng.randrange(days))


def _split_header(header):
    return header.split(",")


def _generate_visits(rng):
    yield _split_header(
        "Visit ID,Visit Date,Clinic,Doctor,Diagnosis,Patient Age,Wait (min),Cost ($),Insured,Satisfaction"
    )
    for number in range(600):
        yield (
            f"V{number:04}",
            _pick_date(rng),
            rng.choice(["Riverside", "Hilltop", "Old Town", "Harbour"]),
            f"Dr {rng.choice(LAST_NAMES)}",
            rng.choice(["Flu", "Asthma", "Back pain", "Diabetes", "Migraine", "Fracture"]),
            rng.randint(1, 90),
            rng.randint(2, 120),
            rng.randint(4000, 90000) / 100,
            rng.choice(["Yes", "Yes", "No"]),
            rng.choice(["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"]),
        )


def _generate_tickets(rng):
    yield _split_header("ticket_id,created_at,priority,status,team,source,resolution_hours,csat,reopened,subject")
    words = ["login", "refund", "invoice", "crash", "slow", "password", "export", "upgrade", "error", "missing"]
    for number in range(500):
        yield (
            7000 + number,
            datetime(2024, 1, 1) + timedelta(minutes=rng.randrange(520_000)),
            rng.choice(["Low", "Medium", "High", "Urgent"]),
            rng.choice(["Open", "Closed", "Closed", "In progress"]),
            rng.choice(["Billing", "Platform", "Mobile", "Onboarding", "Security"]),
            rng.choice(["Email", "Phone", "Chat"]),
            round(rng.expovariate(1 / 20), 1),
            rng.choice([1, 2, 3, 4, 5, 5, None]),
            rng.random() < 0.2,
            " ".join(rng.sample(words, 6)),
        )


def _generate_staff(rng):
    yield _split_header("Name,Dept,Job Title,Gender,Office,Hire Date,Salary,Bonus,YearsExperience,Remote")
    for name in (f"{first} {last}" for first in FIRST_NAMES for last in LAST_NAMES):
        yield (
            name,
            rng.choice(["Engineering", "Sales", "HR", "Finance", "IT"]),
            rng.choice(["Analyst", "Senior Analyst", "Manager", "Director"]),
            rng.choice("FM"),
            rng.choice(["London", "New York", "São Paulo", "Berlin"]),
            _pick_date(rng, 3000) - timedelta(2200),
            rng.randint(35, 160) * 1000,
            rng.randint(0, 200) * 100,
            rng.randint(0, 30),
            rng.choice("YN"),
        )


def _generate_ads(rng):
    yield _split_header(
        "Date,Campaign,Platform,Country,Impressions,Clicks,Conversions,Spend,Revenue,Profit,Bounce Rate"
    )
    for _ in range(800):
        spend, revenue = rng.randint(50, 900), rng.randint(20, 1500)
        yield (
            _pick_date(rng, 731),
            rng.choice(["Spring Sale", "Black Friday", "Brand", "Retargeting", "Launch", "Loyalty", "Summer Promo"]),
            rng.choice(["Search", "Social", "Video"]),
            rng.choice(["US", "UK", "Germany", "France", "Japan"]),
            rng.randint(1000, 90000),
            rng.randint(10, 900),
            rng.randint(0, 60),
            spend,
            revenue,
            revenue - spend,
            f"{rng.randint(10, 80)}%",
        )


def _generate_listings(rng):
    yield _split_header(
        "id,Neighbourhood,Property Type,Bedrooms,Sq Ft,List Price,Sale Price,Year Built,Date Sold,Has Garage"
    )
    for number in range(400):
        place = rng.choice(["Northgate", "West End", "Docks"]), rng.choice(["House", "Condo", "Townhouse"])
        size = rng.randint(1, 5), rng.randint(400, 4000)
        prices = rng.randint(100, 900) * 1000, rng.randint(100, 900) * 1000
        yield number, *place, *size, *prices, rng.randint(1950, 2022), _pick_date(rng), rng.randint(0, 1)


def _generate_orders(rng):
    yield _split_header("Order No,Order Date,Ship Date,Customer,State,Product,Qty,Unit Price,Total,Status")
    for number in range(600):
        buyer = f"Firm {rng.randint(1, 90)}", rng.choice(["CA", "NY", "TX", "OR", "IN"])
        line = rng.choice(["Desk", "Chair", "Lamp", "Standing desk"]), rng.randint(1, 20), rng.randint(10, 400)
        status = rng.choice(["Shipped", "Cancelled", "Returned", "Pending"])
        yield f"A{number}", _pick_date(rng, 700), _pick_date(rng, 700), *buyer, *line, line[1] * line[2], status


def _generate_matches(rng):
    yield _split_header(
        "Fixture,Team,Origin,Destination,Booked Via,Result,Goals For,Goals Against,Distance (km),Entry Date"
    )
    for number in range(200):
        trip = rng.choices(["Leeds", "York", "Hull"], k=2)
        game = rng.choice(["Win", "Draw", "Loss"]), rng.randint(0, 5), rng.randint(0, 5), rng.randint(5, 300)
        team = rng.choice(["Rovers", "United", "Athletic"])
        yield f"Tie {number}", team, *trip, rng.choice(["App", "Phone"]), *game, _pick_date(rng)


def _generate_expenses(rng):
    yield _split_header("Claim No,Filed,Employee,Department,Expense Type,Amount,Status,Escalated")
    for number in range(300):
        claim = rng.choice(["Legal", "Design"]), rng.choice(["Travel", "Meals"]), rng.randint(500, 90000) / 100
        fate = rng.choice(["Approved", "Rejected"]), rng.choice(["Yes", "No"])
        yield f"C{number}", _pick_date(rng, 731), rng.choice(FIRST_NAMES), *claim, *fate


def _generate_emissions(rng):
    yield "Country", "Continent", *range(2015, 2024)
    places = {"Europe": ["France", "Spain", "Poland"], "Asia": ["India", "Japan", "Nepal"], "Africa": ["Kenya", "Mali"]}
    for continent, countries in places.items():
        for country in countries:
            yield country, continent, *(rng.randint(50, 9000) / 10 for _ in range(9))


def _generate_loans(rng):
    yield "loan_id", "book_id", "branch", "loaned_on", "days_out", "fine"
    for number in range(300):
        branch = rng.choice(["Central", "Eastside", "Mobile van"])
        yield number + 1, rng.randint(1, 40), branch, _pick_date(rng), rng.randint(1, 45), rng.randint(0, 50) / 10


def _generate_books(rng):
    yield "book_id", "title", "genre", "pages", "price"
    for number in range(40):
        title = f"The {LAST_NAMES[number % 9]} {['Affair', 'Papers', 'Years', 'Garden', 'Code'][number % 5]}"
        genre = rng.choice(["Crime", "Poetry", "History", "Science"])
        yield number + 1, title, genre, rng.randint(90, 700), rng.randint(500, 3000) / 100


def _generate_budget(_):
    yield "Item", "Planned", "Actual"
    yield from [("Operations", 500, 560), ("  Rent", 300, 310), ("  Power", 200, 250), ("People", 900, 850)]
    yield from [("  Wages", 800, 790), ("  Training", 100, 60), ("Outreach", 150, 190), ("  Print", 40, 90)]
    yield "  Events", 110, 100


def _generate_pipeline(_):
    yield "Stage", "Deals", "Change"
    yield from [("Lead", 900, 120), ("Qualified", 420, -35), ("Proposal", 180, 22), ("Won", 60, -8)]


GENERATORS = {
    generator.__name__.removeprefix("_generate_"): generator
    for generator in (
        _generate_visits,
        _generate_tickets,
        _generate_staff,
        _generate_ads,
        _generate_listings,
        _generate_orders,
        _generate_matches,
        _generate_emissions,
        _generate_expenses,
        _generate_loans,
        _generate_books,
        _generate_budget,
        _generate_pipeline,
    )
}


def write_table(directory, name):
    path = directory / f"{name}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(GENERATORS[name](random.Random(name)))
    return path


def run_conversation(dataset, requests):
    """Return the last request's plan, and the chart definition that is current after it. Nothing is drawn."""
    definition, pending = None, []
    for request in requests:
        spec = {"usermeta": {"definition": msgspec.to_builtins(definition)}} if definition else None
        plan = plan_request(request, dataset, spec, "\n".join(pending) or None)
        pending = [*pending, request] if plan.intent == "ask" else []
        dataset = dataset.with_definitions((*dataset.definitions, *plan.definitions))
        if plan.intent in ("new", "change"):
            definition = plan.steps[0].definition or apply_edits(definition, plan.steps[0].edits)
    return plan, definition


def summarize_outcome(dataset, requests):
    """Return the intent, then any result rows and presentation settings: `new Avon=3, Bray=5 | kind=pie`."""
    plan, definition = run_conversation(dataset, requests)
    if plan.intent not in ("new", "change", "answer"):
        arguments = plan.correction.model_dump(exclude_defaults=True) if plan.correction else plan.arguments
        return " ".join([plan.intent, *(f"{name}={value}" for name, value in sorted(arguments.items()))])
    query = plan.steps[0].query or definition.query
    rows = resolve_query(query, dataset).run().rows
    settings = [] if plan.intent == "answer" else _list_settings(definition)
    return " | ".join([f"{plan.intent} {_summarize_rows(rows, len(query.dimensions))}", *settings])


def _summarize_rows(rows, label_count):
    """Return each row, or for many their number and the total of each measure."""
    if len(rows) > MAX_LISTED_ROWS:
        totals = (sum(value or 0 for value in column) for column in list(zip(*rows, strict=True))[label_count:])
        return f"{len(rows)} rows, total {'/'.join(map(_format_cell, totals))}"
    parts = ((row[:label_count], row[label_count:]) for row in rows)
    return ", ".join("=".join("/".join(map(_format_cell, cells)) for cells in row if cells) for row in parts)


def _format_cell(value):
    return f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _list_settings(definition):
    settings = msgspec.to_builtins(definition.encoding) | msgspec.to_builtins(definition.style)
    texts = [
        name if isinstance(value, dict) or value is True else f"{name}={value}"
        for name, value in settings.items()
        if name != "type"
    ]
    return texts + [" ".join(map(str, msgspec.to_builtins(item).values())) for item in definition.annotations]


_DIRECTORY = TemporaryDirectory(prefix="chartchat-requests-")


@cache
def open_tables(*names):
    """Return the dataset of the generated tables `names`. "sales" is the bundled sample."""
    directory = Path(_DIRECTORY.name)
    paths = [SALES if name == "sales" else write_table(directory, name) for name in names]
    with patch.dict("os.environ", CHARTCHAT_HOME=str(directory / "home")):
        return chartchat.open(*paths).dataset
