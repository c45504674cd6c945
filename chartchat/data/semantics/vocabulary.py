"""The English words in column names and values that carry semantics. Nouns are singular unless noted."""

import re
from functools import lru_cache

from chartchat.data.names import split_words


def make_word_set(text: str) -> frozenset[str]:
    """Return the whitespace-separated words of `text`. An underscore stands for a space inside one entry."""
    return frozenset(word.replace("_", " ") for word in text.split())


STATISTIC_WORDS = make_word_set(
    "avg average mean median min max minimum maximum std stdev stddev percentile per capita"
)
RATE_WORDS = make_word_set("""rate ratio pct percent percentage perc proportion fraction probability prob likelihood
    density growth inflation ctr cvr roi roas apr apy utilization utilisation occupancy accuracy precision recall
    efficiency prevalence incidence fertility mortality coefficient correlation factor multiplier""")
# Each of these is a rate when its values lie within 100, and an amount otherwise.
RATE_OR_AMOUNT_WORDS = make_word_set("margin share unemployment retention yield")
UNIT_PRICE_WORDS = make_word_set("price msrp rrp tariff arpu aov cpc cpm cpa adr preis prix precio")
QUOTE_WORDS = make_word_set("open close high low bid ask")
MONEY_WORDS = make_word_set("""revenue sale turnover profit income earning cost spend spending spent expense expenditure
    budget amount amt fee fare tip toll charge payment paid refund tax vat freight shipping commission bonus donation
    funding grant premium gross net subtotal cogs ebitda ebit gdp gnp gmv taking proceeds receipt debit credit deposit
    bal asset liability debt equity mrr arr aum withdrawal loss discount disc rebate rent cash dividend margin usd eur
    gbp dollar euro betrag umsatz montant importe""")
PAY_WORDS = make_word_set("salary wage compensation pay tuition")
COUNT_WORDS = make_word_set("""count cnt number num qty quantity unit volume frequency tally ridership traffic
    attendance sold anzahl menge cantidad""")
TIME_UNIT_WORDS = make_word_set("seconds secs ms minutes mins hours hrs days weeks months years yrs")  # plural
DURATION_WORDS = make_word_set("duration time playtime runtime downtime uptime overtime")
WAIT_WORDS = make_word_set("""tenure experience seniority delay latency wait waiting lag lead response resolution
    turnaround cycle lifespan expectancy expect stay""")
READING_WORDS = make_word_set("""age temp temperature humidity pressure wind speed velocity acceleration mpg mph kph rpm
    altitude elevation bmi iq ph level index cpi concentration voltage bearing angle direction dir magnitude aqi ppm
    glucose cholesterol pulse dewpoint visibility""")
SIZE_WORDS = make_word_set("height weight mass length width depth diameter size power horsepower displacement")
SCORE_WORDS = make_word_set("""score rating rank ranking grade gpa star satisfaction nps csat priority severity tier
    sentiment quality""")
STOCK_WORDS = make_word_set("""population pop inhabitant resident people headcount fte employee staff employed
    unemployed workforce inventory stock balance bal enrolment enrollment subscriber follower mrr arr asset liability
    debt equity backlog outstanding capacity aum onhand""")
STOCK_PHRASES = re.compile(
    r"\b(on hand|market (cap|value)|(active|open|current) \w+|in (stock|hospital|icu)|[dwm]au)\b"
)
FLOW_WORDS = make_word_set("""change new net trade increase decrease added gained lost delta hired sold received cost
    expense death churned""")
CUMULATIVE_PATTERN = re.compile(
    r"\b(cumulative|cumul|cum|cumsum|accumulated|[ymq]td|running (?!time|cost)\w+|to date)\b"
)
# A repeated value with one of these words belongs to the parent document, not to its lines.
HEADER_AMOUNT_WORDS = make_word_set("total subtotal freight shipping")
GENERIC_VALUE_NAMES = make_word_set("value values obs_value observation observation_value data_value val")
PREPOSITIONS = make_word_set("of per in by to since at with from for on until")

# In order of precedence for a table's main measure.
MAIN_MEASURE_WORDS = ("revenue", "sale", "turnover", "taking", "amount", "total", "profit", "income", "spend", "cost",
    "value", "gross", "salary")  # fmt: skip
SECONDARY_WORDS = make_word_set("""forecast budget target plan planned projected expected previous prior last old
    discount disc tax vat freight shipping""")
ADVERSE_WORDS = make_word_set("""cost expense loss churn churned attrition attrited defect defective error delay delayed
    complaint refund refunded returned late overdue failure failed risk debt waste downtime wait incident declined
    rejected cancelled canceled cancellation emission death died unemployment latency bounce default defaulted fraud
    exited terminated refused denied injury injured killed crime accident scrap""")
FAVOURABLE_WORDS = make_word_set("""revenue sale profit margin earning turnover taking satisfaction nps csat rating
    conversion converted retention retained success won win passed approved survived""")

KEY_WORDS = make_word_set("id uuid guid key code no nr num number ref reference #")
GENERIC_KEY_WORDS = make_word_set("""unique serial source record row index sys system internal external object primary
    zip postal post phone area type status first last middle full given family file parent local common scientific
    display short long login mobile""")
ENTITY_NOUNS = make_word_set("""member customer client user account employee student patient order invoice ticket store
    shop branch product vendor supplier household respondent participant subject player driver agent device machine
    sensor station advisor manager""")
CODE_NOUNS = make_word_set("group class category type sex gender region zone district cluster batch room classroom")
DOCUMENT_NOUNS = make_word_set(
    "order invoice basket receipt cart transaction bill shipment quote purchase sale booking"
)
LEDGER_NOUNS = make_word_set("transaction payment entry movement posting transfer")
ABBREVIATIONS = {
    "cust": "customer", "emp": "employee", "stu": "student", "dept": "department", "apt": "apartment",
    "acct": "account", "acc": "account", "txn": "transaction", "trans": "transaction", "prod": "product",
    "inv": "invoice", "org": "organization", "po": "purchase order", "people": "person",
}  # fmt: skip

AUDIT_WORDS = make_word_set("updated modified edited synced loaded sys etl exported extracted")
START_WORDS = make_word_set("order created opened start started transaction invoice purchase sale pickup posted event")
END_WORDS = make_word_set("""end ended closed close due required ship shipped delivery delivered resolved completed
    expected expiry expiration dropoff arrival processed settled""")
BIRTH_WORDS = make_word_set("birth born dob birthday birthdate")

INDICATOR_PATTERN = re.compile(
    r"(indicator|series|measure|metric|variable|statistic|element|kpi)( name| label| description)?"
)
CURRENCY_WORDS = make_word_set("currency ccy curr wahrung devise moneda")
CURRENCY_CODES = make_word_set("""usd eur gbp jpy cny rmb inr cad aud nzd chf sek nok dkk pln czk huf ron try rub brl
    mxn ars clp cop zar ngn kes egp aed sar ils sgd hkd twd krw thb idr myr php vnd pkr $ € £ ¥ ₹""")
CONVERTED_WORDS = make_word_set("base converted home reporting functional dollar euro")
UNIT_COLUMN_PATTERN = re.compile(r"uom|units? (of )?measure(ment)?|measure(ment)? units?")
UNIT_VALUES = make_word_set("""kg g mg t tonne ton lb oz l ml litre liter gal gallon m km cm mm ft mi mile m2 m3 kwh mwh
    gwh each ea pc pcs piece box case pack pallet dozen hour hr day % percent number person index""")

TRUE_VALUES = make_word_set("true t yes y 1 1.0 ja oui si sim on")
FALSE_VALUES = make_word_set("false f no n 0 0.0 nein non nao off")
STATUS_WORDS = make_word_set("status state outcome result decision disposition resolution stage")
# Each pair holds the values that count as the event, then values that are its opposite.
OUTCOME_PAIRS = tuple(
    (make_word_set(positive), make_word_set(negative))
    for positive, negative in (
        ("churned churn attrited exited left terminated resigned", "active retained stayed existing current joined"),
        ("won win", "lost loss lose"),
        ("pass passed success successful succeeded", "fail failed failure unsuccessful"),
        ("approved accepted granted admitted", "rejected declined denied refused"),
        ("defaulted default", "paid repaid current"),
        ("late delayed overdue", "early ontime"),
        ("survived alive", "died dead deceased"),
        ("fraud fraudulent", "legitimate legit genuine"),
        ("positive", "negative"),
        ("present", "absent"),
        ("active enabled", "inactive disabled"),
    )
)

_IRREGULAR_PLURALS = {"person": "people", "child": "children", "man": "men", "woman": "women", "series": "series"}
_IRREGULAR_SINGULARS = {plural: singular for singular, plural in _IRREGULAR_PLURALS.items() if plural != "people"}
_NOT_PLURAL = re.compile(r".{0,2}|.*(ss|us|sis|ics)|species|news|gas|has|was|lens|bias|[nr]ps|cogs|roas|proceeds")


def singularize(word: str) -> str:
    """Return the singular of the lower-case English noun `word`, or `word` if it is not a plural."""
    if word in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[word]
    if not word.endswith("s") or _NOT_PLURAL.fullmatch(word):
        return word
    if word.endswith("ies") and len(word) > 4 and word not in ("movies", "calories", "cookies"):
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("ches", "shes", "sses", "xes", "buses", "tuses", "nuses")) else word[:-1]


def pluralize(noun: str) -> str:
    """Return the plural of the singular English `noun`, which may have several words."""
    head, _, last = noun.rpartition(" ")
    if last in _IRREGULAR_PLURALS:
        return f"{head} {_IRREGULAR_PLURALS[last]}".lstrip()
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("ch", "sh", "s", "x")) else f"{noun}s"


@lru_cache(maxsize=4096)
def split_singular_words(name: str) -> tuple[str, ...]:
    """Return the lower-case, singular words of `name` in order: `UnitPrices` gives unit, price."""
    return tuple(map(singularize, split_words(name)))
