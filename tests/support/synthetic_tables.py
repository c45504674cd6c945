"""Small invented tables of the kinds that people chart. Each function yields a header and then rows."""

from datetime import date, datetime, timedelta

FIRST = ["Ada", "Bo", "Cyd", "Dev", "Eli", "Fay", "Gil", "Hux", "Ivo", "Jun", "Kit", "Lea"]
LAST = ["Ames", "Bell", "Cole", "Dunn", "Eady", "Ford", "Gray", "Hale", "Ince", "Judd"]
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def staff(rng):
    yield "Employee ID,Name,Gender,Age,Department,Job Title,Office,Hire Date,Annual Salary,Bonus,Rating,Remote"
    for number in range(120):
        yield [
            f"E{number}",
            f"{FIRST[number % 12]} {LAST[number // 12]}",
            rng.choice("MF"),
            rng.randrange(20, 66),
            rng.choice(["Sales", "IT", "Human Resources", "Engineering", "Finance"]),
            rng.choice(["Analyst", "Senior Analyst", "Manager", "Director"]),
            rng.choice(["London", "New York", "München"]),
            date(2015, 1, 15) + timedelta(days=number * 30),
            rng.randrange(30_000, 150_000),
            rng.randrange(0, 9_000),
            rng.randrange(1, 6),
            rng.choice(["Yes", "No"]),
        ]


def survey(rng):
    yield (
        "Respondent,Age group,Country,Plan,How satisfied are you with our support?,The app is easy to use,"
        "The price is fair,Would you recommend us?,NPS,Comments"
    )
    words = ["slow", "great", "login", "price", "support", "export", "crashes", "love", "sync", "the", "is", "too"]
    for number in range(200):
        yield [
            number + 1,
            rng.choice(["18-24", "25-34", "35-54", "55+"]),
            rng.choice(["Germany", "France", "United States", "Japan"]),
            rng.choice(["Free", "Pro", "Team"]),
            rng.choice(["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"]),
            rng.choice(AGREEMENT),
            rng.choice(AGREEMENT),
            rng.choice(["Yes", "No"]),
            rng.randrange(11),
            " ".join(rng.choices(words, k=12)),
        ]


def ledger(rng):
    yield "Posting Date,Cost Center,Account,Vendor,Budget,Actual,Status"
    for number in range(300):
        yield [
            date(2023, 1, 1) + timedelta(days=number * 730 // 300),
            rng.choice(["Marketing", "R&D", "Operations"]),
            rng.choice(["Travel", "Software", "Rent", "Office supplies"]),
            f"{rng.choice(LAST)} {rng.choice(['Ltd', 'Logistics'])}",
            rng.randrange(500, 9000),
            round(rng.uniform(100, 9900), 2),
            rng.choice(["Paid", "Open", "Overdue"]),
        ]


def traffic(rng):
    yield "timestamp,page_path,traffic_source,device,sessions,pageViews,conversions,bounce_rate,avg_session_sec"
    for number in range(600):
        sessions = rng.randrange(20, 900)
        yield [
            datetime(2024, 1, 1) + timedelta(hours=7 * number),
            rng.choice(["/", "/pricing", "/blog", "/docs"]),
            rng.choice(["Organic Search", "Paid Search", "Email", "Direct", "Social"]),
            rng.choice(["mobile", "desktop", "tablet"]),
            sessions,
            sessions * rng.randrange(1, 5),
            rng.randrange(20),
            round(rng.random(), 2),
            rng.randrange(10, 400),
        ]


def calls(rng):
    yield "call_id,opened,desk_id,minutes"
    for number in range(200):
        yield [number, date(2024, 1, 1) + timedelta(days=number), rng.randrange(1, 5), round(rng.uniform(1, 40), 1)]


def desks(_):
    yield from ("desk_id,Floor,Rent", "1,Upper,10.5", "2,Upper,20", "3,Ground,5", "4,Ground,8")


def harvest(_):
    yield from ("Orchard,2019,2020,2021,2022", "Hill,4,5,6,8", "Vale,9,3,4,7", "Mill End,1,2,2,3")


def pipeline(_):
    yield from ("Stage,Deals", "Lead,900", "Qualified,400", "Proposal,150", "Won,40")


def doubtful(_):
    yield from ("Day,Hits", "01/02/2024,1", "03/04/2024,2", "05/06/2024,4")
