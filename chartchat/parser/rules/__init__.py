"""The grammar. Importing this package registers every rule with `chartchat.parser.compose`."""

from chartchat.parser.rules import annotations, conditions, dimensions, follow_ups, measures, periods, ranking, style

__all__ = ["annotations", "conditions", "dimensions", "follow_ups", "measures", "periods", "ranking", "style"]
