"""Kinds of sentence, each with true ones that must pass (+) and false ones that must not (-)."""

from datetime import date

import pytest

from chartchat import facts
from chartchat.data.result import Result


def build_facts(columns, rows, unit="", additive=False):
    units = {columns[-1]: unit}
    return facts.from_result(
        Result(columns, rows, "SELECT 1"), columns[:-1], columns[-1:], units=units, additive=additive
    )


TOWNS = build_facts(("Town", "Takings"), [("Avon", 225), ("Bray", 70), ("Cork", 20), ("Deal", 12)], "$", True)
LEVEL = build_facts(("Team", "Wins"), [("Owls", 9), ("Hares", 4), ("Foxes", 4), ("Stags", 4)], additive=True)
TIED = build_facts(("Team", "Wins"), [("Owls", 9), ("Hares", 9), ("Foxes", 4), ("Stags", 2)], additive=True)
BILLIONS = build_facts(
    ("Firm", "Assets (billions)"), [("Acme", 408.82), ("Bolt", 1250.5), ("Crane", 0.75)], additive=True
)
DOLLAR_BILLIONS = build_facts(("Firm", "Assets"), [("Acme", 408.82), ("Bolt", 1250.5)], "$ billions", True)
GEARS = build_facts(("Gears", "Mean of Speed"), [(3, 16.1), (4, 24.5), (5, 21.4)])
AGES = build_facts(("Age band", "Visits"), [("Under 18", 40), ("18-59", 310), ("60+", 95)], additive=True)
SCORES = build_facts(("Class", "Mean score"), [("Red", 71.5), ("Blue", 64.2), ("Green", 61.8)])
MONTHS = build_facts(
    ("Month", "Sales"), [(date(2024, at, 1), v) for at, v in enumerate([100, 90, 150, 210], 1)], "$", True
)
SITES = build_facts(("Site", "Shift", "Calls"), [("Leeds", "Day", 42), ("Leeds", "Night", 87), ("Derby", "Day", 63)])
OLDER = facts.from_result(Result(("patients",), [(95,)], "SELECT count(*) AS patients FROM t WHERE age > 60"))
NOTHING = facts.Facts(names=("Avon", "Bray", "Takings", "Town", "Age"))

KINDS = {
    "every other": [
        (LEVEL, "+Owls have 9 wins; every other team has 4.", "-Owls have 9 wins; every other team has 9."),
        (LEVEL, "+Owls lead with 9, and the others have 4 each.", "+All other teams have 4 wins, against 9 for Owls."),
        (
            TOWNS,
            "+Avon leads with $225; every other town has less than $100.",
            "-Avon leads; every other town has $70.",
        ),
        (TOWNS, "+Avon has $225. Every other town has $70 or less.", "-Avon has $225. Every other town is under $50."),
        (TOWNS, "+Avon is higher than every other town.", "-Bray is higher than every other town."),
        (TOWNS, "+Avon took more than all the other towns combined.", "-Avon leads; every other town has over $15."),
        (LEVEL, "+Every team except Owls has 4 wins.", "-Every team except Hares has 4 wins."),
    ],
    "advice": [
        (NOTHING, "+Try a histogram of Age with 20 bins, or the top 10 towns by Takings."),
        (NOTHING, "+You could group Age into 10-year bands, or add a 7-day rolling average."),
        (
            NOTHING,
            "+A pie works best with 5 or fewer slices.",
            "+If Takings rose over time, a line chart would show it.",
        ),
        (NOTHING, "+Should I count only Takings over 100, or all of them?", "+Do you mean 2023 or 2024?"),
        (NOTHING, "+Which target should the line mark, for example 500?", "+A line chart shows whether Takings grew."),
        (NOTHING, "+Here are 3 ideas:\n1. Takings by Town\n2. A histogram of Age\n3. Takings over time"),
        (NOTHING, "+Find the town with the highest Takings", "+Draw a bar chart to see which town grew fastest."),
        (NOTHING, "-You could highlight Avon, which took 98,765.", "-Did you know that Takings rose 40%?"),
        (NOTHING, "-Try a bar chart, since Takings total 98,765.", "-Should I show why Avon has 98,765?"),
        (NOTHING, "-Avon is the highest, so try a bar chart.", "-If you look closely, Takings are over 5,000."),
        (NOTHING, "-Consider the 98,765 that Avon took.", "-You could say that Takings were over 5,000."),
        (NOTHING, "-Takings fell.", "-Avon sells more than Bray.", "-Most customers, 80%, would prefer Avon."),
        (TOWNS, "+Avon leads with $225. You could filter to towns above $50 next.", "+If Cork doubled, it would help."),
        (TOWNS, "-If you want the leader, Cork has $225.", "-Cork would be the highest, at $500."),
        (TOWNS, "+If Cork grew by 10%, it would reach $22.", "-If Cork grew by 10%, it would reach $90."),
    ],
    "scaled columns": [
        (BILLIONS, "+Acme has 408.82 billion.", "+Bolt has 1.25 trillion.", "+Crane has 750 million."),
        (
            BILLIONS,
            "+Acme has 408.82.",
            "-Acme has 408.82 million.",
            "+Bolt has {f2} billion.",
            "-Bolt has {f2} million.",
        ),
        (
            DOLLAR_BILLIONS,
            "+Acme has $408.82 billion.",
            "+Acme has $409bn.",
            "+Bolt has {f2}.",
            "+Bolt has {f2} billion.",
        ),
        (DOLLAR_BILLIONS, "-Acme has €408.82 billion.", "-Acme has $408.82M.", "-Acme has $408.82."),
        (TOWNS, "-Avon has {f2} billion."),
    ],
    "bounds": [
        (SCORES, "+Every class averages over 60.", "-Every class averages over 65.", "+Red scores over 70."),
        (SCORES, "+Only Red is above 70.", "-Blue is above 70.", "+All classes are between 60 and 75."),
        (SCORES, "-Only Red is above 60.", "-All classes are between 65 and 75.", "+No class is below 60."),
        (TOWNS, "+Avon took over $200.", "-Avon took over $300.", "+Deal took under $50.", "+Avon took $200+."),
        (TOWNS, "-Avon took over $225.", "+Cork and Deal are both under $25.", "-Bray and Deal are both under $25."),
        (OLDER, "+There are 95 patients over 60.", "-There are 95 patients over 70.", "-There are 60 patients."),
        (AGES, "+People over 60 made 95 visits.", "-People over 60 made 310 visits.", "+The 60+ band has 95 visits."),
        (AGES, "+Those aged 18–59 made the most visits, 310.", "+Ages 18 to 59 made 310 visits."),
    ],
    "numeric labels": [
        (GEARS, "+Cars with 4 gears are fastest, at 24.5.", "-Cars with 3 gears are fastest, at 24.5."),
        (GEARS, "+4-gear cars average 24.5, against 16.1 for 3-gear cars.", "-5-gear cars average 24.5."),
        (GEARS, "+Four-gear cars have the highest speed (24.5).", "-Three-gear cars have the highest speed."),
        (GEARS, "+Speed is 16.1 for 3 gears, 24.5 for 4 and 21.4 for 5.", "-Cars with 6 gears average 24.5."),
        (GEARS, "+4 is highest, at 24.5.", "-5 is highest, at 24.5.", "-Speed is 16.1 for 3 gears and 24.5 for 5."),
    ],
    "ties": [
        (TIED, "+Owls and Hares are tied for highest at 9.", "+Owls and Hares share the top spot with 9 wins each."),
        (TIED, "+Owls tie with Hares for the most wins (9).", "-Owls and Foxes are tied for highest."),
        (TIED, "+Hares are joint highest, at 9.", "+Owls and Hares lead with 9 each, followed by Foxes with 4."),
        (TIED, "-Foxes and Stags are tied.", "-Owls have more wins than Hares.", "-Owls and Foxes have 4 wins each."),
        (TOWNS, "-Avon and Bray are tied for highest.", "-Avon and Bray both took $70."),
        (LEVEL, "+Hares, Foxes and Stags tie for last with 4."),
    ],
    "rank within a group": [(SITES, "+Derby leads Day with 63.", "-Leeds leads Day with 42.")],
    "words for figures": [
        (MONTHS, "+Sales more than doubled from January to April.", "-Sales tripled from January to April."),
        (TOWNS, "+Avon took about three times as much as Bray.", "-Avon took twice as much as Bray."),
        (TOWNS, "+Avon makes up over two thirds of takings.", "-Bray makes up half of takings."),
        (
            TOWNS,
            "-Avon took nine hundred dollars.",
            "-Avon took thirteen dollars.",
            "-Avon took millions.",
            f"-The top {'9' * 400} took $5.",
        ),
        (MONTHS, "+Sales peaked in 2024-04.", "-Sales peaked in April 2023.", "-Sales rose every month."),
    ],
}
CASES = [(kind, found, text) for kind, rows in KINDS.items() for found, *texts in rows for text in texts]


@pytest.mark.parametrize(("found", "text"), [pytest.param(f, text, id=f"{kind}: {text}") for kind, f, text in CASES])
def test_a_sentence_passes_only_if_it_is_true(found, text):
    errors = found.verify(text[1:])
    assert bool(errors) == (text[0] == "-"), errors
