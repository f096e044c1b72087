import asyncio
import functools
import time
from contextlib import asynccontextmanager

from stokestui.tui.app import Application


def piloted(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await self.pilot.pause(0.03)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def press(self, keys, *texts):
        """Keys with spaces between them, and what should then appear."""
        await self.pilot.press(*keys.split())
        await self.sees(*texts)

    async def type(self, text):
        await self.pilot.press(*text)

    async def waits_for(self, name, state):
        def reached():
            entry = self.app.snapshot.entries.get(name)
            return entry and entry.state == state

        await self.until(reached)


@asynccontextmanager
async def opened(folder, size=(80, 24), **options):
    async with Application(folder, **options).run_test(size=size) as pilot:
        yield User(pilot)
