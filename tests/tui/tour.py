"""A walk through every screen, for the snapshots."""

from oversight import Bank
from tests.tui.driving import API, OPPOSITES, PLAIN, TWINS, make_bank, opened, record_episodes


def furnish():
    review = make_bank([API, *PLAIN, *TWINS, *OPPOSITES])
    review.approve(["2", "3"])
    agent = Bank("shop")
    agent.propose("Choose the travel mode in the menu before reading a route.", key="k2", context="Maps")
    with agent.episode("Find the museum in the city", run="seed-2") as episode:
        episode.recall(k=1)
        episode.propose("Take the first search result without reading its address.")
        episode.finish(success=False)
    record_episodes(review, harmful="3")
    return review


async def tour(size):
    """Yields a name and the driver at each screen."""
    async with opened(None, size) as screen:
        yield "welcome", screen
    make_bank([], name="new")
    async with opened("new", size) as screen:
        await screen.counted()
        yield "empty", screen
    furnish()
    async with opened("shop", size) as screen:
        await screen.counted()
        stops = {
            "queue": ([], []),
            "editor": (["x"], ["escape"]),
            "reason": (["R"], ["escape"]),
            "compare": (["j", "c"], ["escape"]),
            "twins": (["j"], []),
            "change": (["j"], []),
            "bulk": (["*", "a"], ["escape", "escape"]),
            "groups": (["g", "enter"], ["escape"]),
            "search": (["/", *"cart"], ["escape"]),
            "trace": (["2", "t"], ["escape", "1"]),
            "help": (["?"], ["escape"]),
            "evidence": (["6"], ["escape"]),
        }
        for name, (there, back) in stops.items():
            await screen.press(*there)
            yield name, screen
            await screen.press(*back)
