"""Seeded true sentences about seeded results, and corruptions of them. Run this file to print the verifier's scores.

A file of model-written forms has a `# scene` heading over each scene's sentences. In a form, {a} is a name and {A} a
figure of that scene, {A:r} is the figure rounded to two digits, and [rose|fell] is a true word and its false opposite.
The figures are worked out and written here, with none of the product's code.
"""

import random
import re
import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from chartchat import facts
from chartchat.data.result import Result

FORMS = Path(__file__).parents[1] / "facts" / "forms"
KINDS = ("invented figure", "groups swapped", "wrong unit", "wrong direction", "invented group")
GROUPS = {
    "region": ["North", "South", "East", "West", "Central"],
    "product": ["Desk Lamps", "Office Chairs", "Shelving", "Monitors", "Cables"],
    "city": ["São Paulo", "Lyon", "New York", "Osaka", "St. Louis"],
    "channel": ["email", "paid search", "referral", "social", "organic"],
    "department": ["R&D", "Legal", "Customer Care", "IT", "Logistics"],
}
STRANGERS = ["Atlantis", "Northwest", "Garden Tools", "Zurich", "Wholesale", "Marketing"]
AMOUNTS = [("Revenue", "$"), ("Profit", "€"), ("Spend", "£"), ("Weight", "kg"), ("Orders", "")]
LEVELS = [("Return rate", "%"), ("Average price", "$"), ("Average delay", "minutes")]
_SLOT = re.compile(r"\{(\w+)(:r)?\}")
_CHOICE = re.compile(r"\[([^|\]]+)\|([^\]]+)\]")


@dataclass
class Scene:
    """`ranked` are the slots of the names that may be swapped, highest first."""

    facts: facts.Facts
    names: dict
    figures: dict
    ranked: str


def _falling(rng, top, count):
    values = [top]
    while len(values) < count:
        values.append(round(values[-1] * rng.uniform(0.62, 0.88), 2 if top < 1000 else None))
    return values


def _scene(rng, columns, rows, unit, additive):
    rng.shuffle(rows)
    result = Result(columns, rows, "SELECT 1")
    return facts.from_result(result, columns[:-1], columns[-1:], units={columns[-1]: unit}, additive=additive)


def _ranked(rng, measure, unit, top, additive):
    kind = rng.choice(list(GROUPS))
    groups, values = rng.sample(GROUPS[kind], 5), _falling(rng, top, 5)
    (a, b, c, _, z), total, gap = values, sum(values), "points" if unit == "%" else unit
    figures = {slot: (value, unit) for slot, value in zip("ABCYZ", values, strict=True)}
    figures |= {"T": (total, unit), "MEAN": (total / 5, unit), "AB": (a + b, unit), "REST": (total - a, unit)}
    figures |= {"A_B": (a - b, gap), "A_Z": (a - z, gap), "RATIO": (a / z, "times")}
    shares = {"SA": a, "SB": b, "SZ": z, "SAB": a + b, "SABC": a + b + c}
    figures |= {slot: (100 * value / total, "%") for slot, value in shares.items()}
    figures |= {"MORE": (100 * (a - b) / b, "%"), "LESS": (100 * (a - z) / a, "%")}
    names = dict(zip("abcyz", groups, strict=True)) | {"m": measure.lower(), "k": kind}
    found = _scene(rng, (kind.title(), measure), list(zip(groups, values, strict=True)), unit, additive)
    return Scene(found, names, figures, "abcyz")


def amounts(rng):
    """Five groups, a to z from highest to lowest, whose values add up."""
    return _ranked(rng, *rng.choice(AMOUNTS), round(10 ** rng.uniform(3.5, 7.5)), True)


def levels(rng):
    """The same, with rates or means."""
    return _ranked(rng, *rng.choice(LEVELS), round(rng.uniform(30, 90), 2), False)


def series(rng):
    """Eight periods: the first (f), a dip to the low (z), a climb to the peak (a), and a last (e) above the first."""
    measure, unit = rng.choice(AMOUNTS)
    a, e, *middle, f, dip, z = _falling(rng, round(10 ** rng.uniform(4, 7)), 8)
    values = [f, dip, z, *middle[::-1], a, e]
    style = rng.choice(["%Y", "%b %Y", "%B %Y"])
    days = [date(2016 + at, 1, 1) if style == "%Y" else date(2024, 2 + at, 1) for at in range(8)]
    names = {slot: f"{days[at]:{style}}" for slot, at in (("f", 0), ("z", 2), ("a", 6), ("e", 7))}
    names |= {"m": measure.lower(), "k": "year" if style == "%Y" else "month"}
    plain = {"F": f, "Z": z, "A": a, "E": e, "T": sum(values), "MEAN": sum(values) / 8, "E_F": e - f, "A_E": a - e}
    figures = {slot: (value, unit) for slot, value in plain.items()}
    figures |= {"UP": (100 * (e - f) / f, "%"), "OFF": (100 * (a - e) / a, "%"), "RATIO": (e / f, "times")}
    found = _scene(rng, (names["k"].title(), measure), list(zip(days, values, strict=True)), unit, True)
    return Scene(found, names, figures, "aefz")


def cross(rng):
    """Three groups in two years, p and q. Group a leads in both and grows most, b grows, and z is last and shrinks."""
    (measure, unit), kind = rng.choice(AMOUNTS), rng.choice(list(GROUPS))
    groups, before = rng.sample(GROUPS[kind], 3), _falling(rng, round(10 ** rng.uniform(4, 7)), 3)
    rates = [rng.uniform(1.4, 1.7), rng.uniform(1.05, 1.2), rng.uniform(0.65, 0.78)]
    after = [round(value * rate) for value, rate in zip(before, rates, strict=True)]
    figures = {"TP": (sum(before), unit), "TQ": (sum(after), unit)}
    rows = []
    for slot, group, p, q in zip("ABZ", groups, before, after, strict=True):
        figures |= {f"{slot}P": (p, unit), f"{slot}Q": (q, unit), slot: (p + q, unit)}
        figures |= {f"{slot}PCT": (100 * abs(q - p) / p, "%"), f"{slot}BY": (abs(q - p), unit)}
        rows += [(group, 2023, p), (group, 2024, q)]
    names = dict(zip("abz", groups, strict=True)) | {"m": measure.lower(), "k": kind, "p": "2023", "q": "2024"}
    return Scene(_scene(rng, (kind.title(), "Year", measure), rows, unit, True), names, figures, "abz")


SCENES = {scene.__name__: scene for scene in (amounts, levels, series, cross)}


def forms(name):
    found = []
    for line in (FORMS / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            scene = SCENES[line[2:]]
        elif line:
            found.append((scene, line))
    return found


def _figure(value, unit, style, rounded):
    value = float(f"{value:.2g}") if rounded else value
    size, letter, word = (1e6, "M", " million") if value >= 1e6 else (1e3, "K", "k")
    if unit in ("%", "times", "points"):
        digits = f"{value:g}" if rounded else f"{value:.{0 if style == 2 and value > 20 else 1}f}"
    elif style and value >= 1e4:
        digits = f"{float(f'{value / size:.3g}'):g}{letter if style == 1 else word}"
    else:
        digits = f"{value:,.0f}" if value >= 1000 else f"{value:.2f}".removesuffix(".00")
    if unit in ("$", "€", "£"):
        return unit + digits
    return digits + unit if unit in ("", "%") else f"{digits} {'percentage points' if unit == 'points' else unit}"


def _written(form, names, figures, style, flipped=None):
    def slot(match):
        return names[match[1]] if match[1] in names else _figure(*figures[match[1]], style, match[2])

    text = _SLOT.sub(slot, _CHOICE.sub(lambda match: match[2 if match.start() == flipped else 1], form))
    return text[0].upper() + text[1:]


def true_sentences(name, count, seed=1):
    rng, listed = random.Random(seed), forms(name)
    for at in range(count):
        make, form = listed[at % len(listed)]
        scene = make(rng)
        yield scene.facts, _written(form, scene.names, scene.figures, rng.randrange(3))


def corruptions(name, count, seed=1):
    """As many of each kind, each a true sentence with one thing changed."""
    rng, listed = random.Random(seed), forms(name)
    for at in range(count):
        kind, text = KINDS[at % len(KINDS)], None
        while text is None:
            make, form = rng.choice(listed)
            scene = make(rng)
            text = _corrupted(rng, kind, form, scene)
        yield kind, scene.facts, text


def _corrupted(rng, kind, form, scene):
    """None where the form has nothing of that kind to corrupt."""
    names, figures, flipped = dict(scene.names), dict(scene.figures), None
    slots = [match[1] for match in _SLOT.finditer(form)]
    numbers = [slot for slot in slots if slot in figures]
    groups = [slot for slot in slots if slot in scene.ranked]
    choices = [match.start() for match in _CHOICE.finditer(form)]
    if kind == "invented figure" and numbers:
        value, unit = figures[slot := rng.choice(numbers)]
        figures[slot] = value * rng.choice([rng.uniform(0.4, 0.85), rng.uniform(1.15, 2)]), unit
    elif kind == "wrong unit" and numbers:
        value, unit = figures[slot := rng.choice(numbers)]
        others = [(value, other) for other in ("$", "€", "%", "kg") if other != unit]
        figures[slot] = rng.choice([*others, (value * 1000, unit)])
    elif kind == "groups swapped" and groups:
        # A name beside its own figure is wrong for any other; one without is surely wrong only for the far end.
        one = groups[0]
        far = scene.ranked[-1 if scene.ranked.index(one) < len(scene.ranked) / 2 else 0]
        other = rng.choice(scene.ranked.replace(one, "")) if one.upper() in numbers else far
        if f"gap between {{{one}}} and {{{other}}}" in form:
            return None  # it stays true
        names[one], names[other] = names[other], names[one]
    elif kind == "wrong direction" and choices:
        flipped = rng.choice(choices)
    elif kind == "invented group" and groups:
        slot = rng.choice(groups)
        names[slot] = re.sub(r"\d{4}", "2011", names[slot]) if names[slot][-1].isdigit() else rng.choice(STRANGERS)
    else:
        return None
    return _written(form, names, figures, rng.randrange(3), flipped)


def refused(name, count, seed=1):
    return [(text, faults) for known, text in true_sentences(name, count, seed) if (faults := known.verify(text))]


def missed(name, count, seed=1):
    return [(kind, text) for kind, known, text in corruptions(name, count, seed) if not known.verify(text)]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    for name in sys.argv[2:] or sorted(path.stem for path in FORMS.glob("*.txt")):
        wrong = refused(name, count), missed(name, count)
        print(*wrong[0], *wrong[1], sep="\n")
        print(f"{name}: of {count}, {count - len(wrong[0])} true accepted, {count - len(wrong[1])} false rejected")
