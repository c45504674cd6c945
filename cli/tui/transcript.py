"""The conversation: one exchange for each line that was entered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.containers import VerticalScroll
from textual.geometry import Size
from textual.widget import Widget

from chartchat import events
from chartchat.cli.tui.blocks import Activity, Checklist, OfferList, PastTurns, Reply, Request, ToolCalls
from chartchat.cli.tui.outcome import Outcome
from chartchat.redaction import mask_passwords

if TYPE_CHECKING:
    from chartchat.projects.records import TurnRecord

BATCH_SECONDS = 0.2
MERGE_BATCH_SIZE = 8  # older exchanges are merged, this many to a widget, since every widget slows each key press


class Exchange(Widget):
    """One input line, the progress of its job, and its outcome."""

    def __init__(self, line: str) -> None:
        self.line, self.reply = mask_passwords(line), ""
        self.activity = Activity()
        super().__init__(*[Request(self.line)] * bool(line), self.activity)

    def apply_event(self, event: events.Event) -> None:
        self.activity.apply_event(event)
        if isinstance(event, events.Planned | events.StepStarted | events.StepFinished):
            if event != events.Planned(()):
                self._get_or_mount_block(Checklist).apply_event(event)
        elif isinstance(event, events.ToolCalled):
            self._get_or_mount_block(ToolCalls).add_call(event)

    async def show_outcome(self, outcome: Outcome) -> OfferList | None:
        findings = [offer.label for offer in outcome.offers.items if offer.is_finding] if outcome.offers else []
        self.reply = "\n".join(filter(None, [outcome.reply, *findings]))
        for checklist in self.query_children(Checklist):  # a step that is still running was interrupted
            checklist.apply_event(events.StepFinished(0, False, ""))
        texts = {outcome.status: outcome.reply, "aside": outcome.footnote}
        blocks: list[Widget] = [Reply(content, kind) for kind, content in texts.items() if content]
        offers = OfferList(outcome.offers) if outcome.offers else None
        self.activity.remove()
        await self.mount_all([*blocks, offers] if offers else blocks)
        return offers

    def _get_or_mount_block[Block: (Checklist, ToolCalls)](self, block_type: type[Block]) -> Block:
        block = next((child for child in self.children if isinstance(child, block_type)), None)
        if block is None:
            self.mount(block := block_type(), before=self.activity)
        return block


class Transcript(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self.offers: OfferList | None = None  # the choices that the keys now act on
        self._running_exchanges: dict[int, Exchange] = {}
        self._pending_events: list[tuple[Exchange, events.Event]] = []
        self._layout_size = Size()

    def on_resize(self) -> None:
        """Scroll back to the last reply, since rewrapping moves it."""
        if self.size != self._layout_size and self.children:
            self._layout_size = self.size
            self.call_after_refresh(self._scroll_to_reply, self.children[-1])

    async def start_exchange(self, job_id: int, line: str) -> None:
        self.close_offers()
        self._running_exchanges[job_id] = Exchange(line)
        with self.app.batch_update():
            await self.mount(self._running_exchanges[job_id])
        self._scroll_to_end()

    def queue_event(self, job_id: int, event: events.Event) -> None:
        """Buffer `event` for BATCH_SECONDS, so that a fast turn causes one layout instead of one per step."""
        if not self._pending_events:
            self.set_timer(BATCH_SECONDS, self._flush_events)
        self._pending_events.append((self._running_exchanges[job_id], event))

    def mark_stopping(self) -> None:
        for exchange in self._running_exchanges.values():
            exchange.activity.stopping = True

    async def finish_exchange(self, job_id: int, outcome: Outcome) -> None:
        exchange = self._running_exchanges.pop(job_id)
        self._flush_events()
        if outcome.past_turns is not None:
            await self._restore_past_turns(outcome.past_turns, exchange)
        if outcome.past_turns or outcome.picker or outcome.editor_text is not None:
            await exchange.remove()
            self._scroll_to_end()
            return
        self.close_offers()
        self.offers = await exchange.show_outcome(outcome)
        await self._merge_old_exchanges()
        self.call_after_refresh(self._scroll_to_reply, exchange)

    def close_offers(self) -> None:
        if self.offers:
            offers, self.offers = self.offers, None
            offers.close()
            exchange = offers.parent
            if not offers.current.is_finding and isinstance(exchange, Exchange):  # a plain menu is removed once closed
                (offers if exchange.reply or exchange.query_children(Checklist) else exchange).remove()

    def toggle_tool_calls(self) -> None:
        for calls in self.query(ToolCalls)[-1:]:
            calls.toggle_folded()
            self.call_after_refresh(calls.scroll_visible, animate=False)

    async def _restore_past_turns(self, past_turns: Sequence[TurnRecord], current: Exchange) -> None:
        """Replace every exchange before `current` with `past_turns`."""
        await self.remove_children(self.children[: self.children.index(current)])
        turns = [(turn.request, turn.reply) for turn in past_turns]
        await self.mount_all(
            [PastTurns(turns[index : index + MERGE_BATCH_SIZE]) for index in range(0, len(turns), MERGE_BATCH_SIZE)],
            before=current,
        )

    async def _merge_old_exchanges(self) -> None:
        finished = [entry for entry in self.query_children(Exchange) if entry not in self._running_exchanges.values()]
        if len(finished) >= 2 * MERGE_BATCH_SIZE:
            self.mount(
                PastTurns([(entry.line, entry.reply) for entry in finished[:MERGE_BATCH_SIZE]]), before=finished[0]
            )
            await self.remove_children(finished[:MERGE_BATCH_SIZE])

    def _flush_events(self) -> None:
        pending, self._pending_events = self._pending_events, []
        for exchange, event in pending:
            exchange.apply_event(event)
        if self._running_exchanges and any(
            isinstance(event, events.Planned | events.ToolCalled) for _, event in pending
        ):
            self._scroll_to_end()

    def _scroll_to_end(self) -> None:
        self.scroll_end(animate=False)

    def _scroll_to_reply(self, exchange: Widget) -> None:
        """Scroll to the end, or to the start of the reply in `exchange` if it overflows and has no menu."""
        first = next(iter(exchange.query_children("Reply, OfferList")), None)
        start = exchange.virtual_region.y + first.virtual_region.y if first else self.max_scroll_y
        start = self.max_scroll_y if self.offers and not self.offers.current.chart else start
        self.scroll_to(y=min(start, self.max_scroll_y), animate=False, immediate=True)
        if self.offers and self.offers.current.chart:
            self.offers.highlight_offer(self.offers.index)
