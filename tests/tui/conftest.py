import asyncio
import inspect

import pytest


@pytest.fixture(autouse=True)
def _no_guessing(monkeypatch):
    """After each key the pilot waits for the processor to look idle, for up to two seconds. `settled` is exact."""
    monkeypatch.setattr("textual.app.wait_for_idle", asyncio.sleep)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run this folder's `async def` tests."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True
