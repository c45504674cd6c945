"""Write the bundled sample table. The seed is fixed, so the file is the same on every run."""

import csv
import math
import random
from datetime import date, timedelta

from chartchat.sample import SALES

PRODUCTS = {  # category, list price, cost as a share of the price
    "Dome tent": ("Camping", 289, 0.58),
    "Sleeping bag": ("Camping", 139, 0.52),
    "Camp stove": ("Camping", 79, 0.60),
    "Rain jacket": ("Clothing", 159, 0.45),
    "Fleece": ("Clothing", 69, 0.42),
    "Wool socks": ("Clothing", 19, 0.38),
    "Trail shoes": ("Footwear", 129, 0.55),
    "Hiking boots": ("Footwear", 199, 0.57),
    "GPS watch": ("Electronics", 349, 0.86),
    "Headlamp": ("Electronics", 45, 0.62),
}
REGIONS = {"West": 34, "North": 28, "East": 23, "South": 15}
CHANNELS = {"Online": 50, "Store": 36, "Wholesale": 14}
HEADER = ["Order ID", "Date", "Region", "Channel", "Category", "Product", "Units", "Discount", "Revenue", "Profit"]


def main() -> None:
    rng = random.Random(7)
    rows: list[list[object]] = []
    for offset in range(731):
        day = date(2024, 1, 1) + timedelta(offset)
        seasonal_factor = 1 + 0.35 * math.cos((day.month - 7) * math.pi / 6)
        for _ in range(round(rng.uniform(2, 5) * seasonal_factor * (1 + offset / 1800))):
            product = rng.choice(list(PRODUCTS))
            category, price, cost_ratio = PRODUCTS[product]
            region, channel = (rng.choices(list(weights), list(weights.values()))[0] for weights in (REGIONS, CHANNELS))
            units = rng.randint(4, 10) if channel == "Wholesale" else rng.choices([1, 2, 3], [6, 3, 1])[0]
            discount = rng.choice([20, 25, 30] if channel == "Wholesale" else [0, 0, 0, 5, 10, 15])
            revenue = units * price * (1 - discount / 100)
            amounts = [
                f"{'-' * (value < 0)}${abs(value):.2f}" for value in (revenue, revenue - units * price * cost_ratio)
            ]
            rows.append(
                [f"SO-{10001 + len(rows)}", day, region, channel, category, product, units, f"{discount}%", *amounts]
            )
    with SALES.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([HEADER, *rows])


if __name__ == "__main__":
    main()
