"""Driving the terminal chat through Textual's Pilot."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from chartchat.cli.tui.app import ChatApp
from chartchat.cli.tui.blocks import Reply
from support.shop import plotted

TIMEOUT_SECONDS = 90


class ChatDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def project(self):
        return self.app.session.project

    @property
    def displayed_values(self):
        """The plotted values of the displayed chart."""
        return plotted(self.app.panels.chart_pane.chart)

    @property
    def last_exchange(self):
        return self.app.transcript.children[-1]

    @property
    def reply(self):
        return "\n".join(str(block.content) for block in self.last_exchange.query_children(Reply))

    @property
    def failed(self):
        return bool(self.last_exchange.query("Reply.failed"))

    @property
    def offer_labels(self):
        return [offer.label for offer in self.app.transcript.offers.offers]

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def pause(self):
        """Pilot's own pause waits for the process to use no CPU, which a busy worker prevents."""
        for _ in range(2):
            await self.pilot.pause(0.02)

    async def wait_until_idle(self):
        def is_idle():
            return not self.app.controller.busy and all(pane.is_up_to_date for pane in self.app.panels.panes.values())

        while True:
            await self.wait_until(is_idle)
            await self.pause()
            if is_idle():
                return

    async def send_keys(self, *keys):
        """Press `keys` without waiting for the jobs that they start."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await self.pause()

    async def press_keys(self, *keys):
        for key in keys:
            await self.send_keys(key)
        await self.wait_until_idle()

    async def paste_text(self, text):
        self.app.post_message(events.Paste(text))
        await self.pause()

    async def submit_line(self, line):
        await self.paste_text(line)
        await self.send_keys("enter")

    async def run_lines(self, *lines):
        for line in lines:
            await self.submit_line(line)
            await self.wait_until_idle()
        return self.reply


@asynccontextmanager
async def open_chat(*targets, size=(140, 40), graphics=None, **options):
    async with ChatApp([str(target) for target in targets], options, graphics).run_test(size=size) as pilot:
        driver = ChatDriver(pilot)
        await driver.wait_until(lambda: driver.app.transcript.children)
        await driver.wait_until_idle()
        yield driver
