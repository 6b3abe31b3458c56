"""On a machine where no sandbox can start, skip the tests and notebooks that need one, and run the rest."""

import os

import pytest

from evalkit.workers import confinement

REASON = "needs a sandbox, and none can start here"
NOTEBOOKS = ("00_", "01_", "08_", "09_", "10_")


def is_missing():
    """A way that the user named is never missing: its failure is the test's."""
    if os.environ.get(confinement.SETTING):
        return False
    try:
        confinement.require()
    except confinement.NoSandboxError:
        return True
    return False


def pytest_collection_modifyitems(config, items):
    config.has_no_sandbox = is_missing()
    for item in items if config.has_no_sandbox else ():
        if item.path.name.startswith(NOTEBOOKS) or item.get_closest_marker("needs_sandbox"):
            item.add_marker(pytest.mark.skip(REASON))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and item.config.has_no_sandbox and "o sandbox can start" in f"{report.longrepr}{report.sections}":
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], REASON)
    return report


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_sandbox: it needs one, and would fail without saying so")
