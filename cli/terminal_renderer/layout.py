"""Lays out the title, legend, plots and axis titles, with a final note on anything that did not fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from chartchat.cli.terminal_renderer import legends, panel, text_fitting
from chartchat.cli.terminal_renderer.canvas import Canvas, Rgb
from chartchat.cli.terminal_renderer.panel import Area, Overflow
from chartchat.cli.terminal_renderer.plots import Plot

MIN_TALL_ROWS = 18  # from this height, titles wrap and axis titles get a line each
MIN_PANEL_SIZE = 18, 5
_AXIS_TITLE_PREFIXES = {"left": "↑", "bottom": "→", "right": "right axis:", "top": "top axis:"}


@dataclass(frozen=True)
class ChartLayout:
    title: str
    subtitle: str
    legend: Sequence[legends.LegendEntry]
    plots: Sequence[Plot]
    background_colour: Rgb

    def draw_canvas(self, width: int, height: int) -> Canvas:
        canvas, notes = self._try_layout(width, height, 0, captions=True)
        if notes and all(plot.x.banded or plot.y.banded for plot in self.plots):  # names matter more than axis titles
            uncaptioned, remaining_notes = self._try_layout(width, height, 0, captions=False)
            if not remaining_notes and len(self.plots[0].axes) <= 2:
                return uncaptioned
        if not notes:
            return canvas
        for note_rows in (1, 2):
            canvas, notes = self._try_layout(width, height, note_rows, captions=True)
            text = f"No room for {', '.join(notes)}." if notes else ""
            if text_fitting.fits_when_wrapped(text, width, note_rows):
                break
        for row, line in enumerate(text_fitting.wrap_text(text, width, note_rows), height - note_rows):
            canvas.write_text(0, row, line, canvas.text_colour, bold=True)
        return canvas

    def _try_layout(self, width: int, height: int, note_rows: int, captions: bool) -> tuple[Canvas, list[str]]:
        canvas, is_tall = Canvas(width, height, self.background_colour), height >= MIN_TALL_ROWS
        heading = [(line, True) for line in text_fitting.wrap_text(self.title, width, 1 + is_tall)]
        heading += [(line, False) for line in text_fitting.wrap_text(self.subtitle, width, 1 + 2 * is_tall)]
        for row, (line, bold) in enumerate(heading):
            canvas.write_text(0, row, line, canvas.text_colour if bold else None, bold=bold)
        area, hidden_legend_count = self._draw_legend(
            canvas, Area(0, len(heading), width, height - len(heading) - note_rows)
        )
        if not self.plots:
            canvas.write_text(0, area.top + 1, text_fitting.truncate_text("The chart has no marks.", width))
            return canvas, []
        columns, count = _choose_panel_grid(len(self.plots), area)
        size = Area(0, 0, (area.width + 2) // columns - 2, area.height // math.ceil(count / columns))
        plots = [panel.orient_plot(plot, size) for plot in self.plots[:count]]
        if captions:
            area = self._draw_axis_titles(canvas, plots[0], area, is_tall)
        rows = area.height // math.ceil(count / columns)
        overflows = [
            panel.draw_panel(
                canvas, plot, Area(n % columns * (size.width + 2), area.top + n // columns * rows, size.width, rows)
            )
            for n, plot in enumerate(plots)
        ]
        return canvas, self._describe_overflow(overflows, len(self.plots) - count, hidden_legend_count)

    def _draw_legend(self, canvas: Canvas, area: Area) -> tuple[Area, int]:
        """Draw the legend. Return the remainder of `area` and the number of entries that did not fit."""
        if not self.legend:
            return area, 0
        lines, max_lines = legends.wrap_entries(self.legend, area.width), max(1, area.height // 8)
        is_round = any(plot.filter_shapes("arc") for plot in self.plots)
        if len(lines) <= max_lines and not is_round:
            legends.draw_legend(canvas, lines, 0, area.top)
            return area._replace(top=area.top + len(lines), height=area.height - len(lines)), 0
        lines = legends.stack_entries(self.legend, area.width // (2 if is_round else 3), area.height)
        side = min(max(line[0].width for line in lines), area.width // 2)
        legends.draw_legend(canvas, lines[: area.height], area.width - side, area.top)
        return area._replace(width=area.width - side - 2), max(0, len(lines) - area.height)

    def _draw_axis_titles(self, canvas: Canvas, plot: Plot, area: Area, is_tall: bool) -> Area:
        """Draw the axis titles and return the remainder of `area`.

        Unless `is_tall`, they share one line, and those that the chart title contains are omitted.
        """
        titles = {
            side: plot.axes[side].title for side in _AXIS_TITLE_PREFIXES if side in plot.axes and plot.axes[side].title
        }
        ambiguous = len(plot.axes) > 2 or not (
            plot.x.banded or plot.y.banded or plot.filter_shapes("line", "area", "rect")
        )
        if not is_tall and not ambiguous:
            titles = {
                side: title
                for side, title in titles.items()
                if title.casefold() not in self.title.casefold() and not plot.axes[side].banded
            }
        if is_tall and (below := text_fitting.truncate_text(titles.pop("bottom", ""), area.width)):
            area = area._replace(height=area.height - 1)
            if not plot.y.banded:
                canvas.write_text((area.width - cell_len(below)) // 2, area.top + area.height, below)
            else:  # the rows may end anywhere, so the title goes above them
                titles, area = titles | {"bottom": below}, area._replace(height=area.height + 1)
        if plot.y.banded and "left" in titles:
            titles.pop("left")
        if not titles:
            return area
        canvas.write_text(
            0,
            area.top,
            text_fitting.truncate_text(
                "   ".join(f"{_AXIS_TITLE_PREFIXES[s]} {t}" for s, t in titles.items()), area.width
            ),
        )
        return area._replace(top=area.top + 1, height=area.height - 1)

    def _describe_overflow(
        self, overflows: Sequence[Overflow], hidden_panel_count: int, hidden_legend_count: int
    ) -> list[str]:
        worst, hidden_label_count = max(overflows), sum(part.labels for part in overflows)
        notes = {
            f"the last {worst.groups:,} of {worst.total_groups:,} groups": worst.groups,
            f"{hidden_panel_count:,} of {len(self.plots):,} panels": hidden_panel_count,
            f"{hidden_legend_count:,} of the legend's entries": hidden_legend_count,
            f"{hidden_label_count:,} label{'s' * (hidden_label_count > 1)}": hidden_label_count,
        }
        return [note for note, applies in notes.items() if applies]


def _choose_panel_grid(count: int, area: Area) -> tuple[int, int]:
    """Return the column count of the grid, and how many of the `count` panels fit in `area`."""
    max_columns, max_rows = (
        max(1, (area.width + 2) // (MIN_PANEL_SIZE[0] + 2)),
        max(1, (area.height - 1) // MIN_PANEL_SIZE[1]),
    )
    count = min(count, max_columns * max_rows)
    fitting = [columns for columns in range(1, min(count, max_columns) + 1) if math.ceil(count / columns) <= max_rows]
    return max(fitting, key=lambda n: min(area.width / n / 3.5, area.height / math.ceil(count / n))), count
