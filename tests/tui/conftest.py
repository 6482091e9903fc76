import asyncio

import pytest


@pytest.fixture(autouse=True)
def _no_guessing(monkeypatch):
    """After each key the pilot waits for the processor to look idle, for up to two seconds. `settled` is exact."""
    monkeypatch.setattr("textual.app.wait_for_idle", asyncio.sleep)
