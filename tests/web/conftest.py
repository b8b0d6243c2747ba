import shutil
from contextlib import ExitStack

import pytest
import structlog
from playwright.sync_api import expect, sync_playwright
from web.serving import plant_street, serving

import garosu

SCREENS = {
    "phone": {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}


@pytest.fixture(scope="session", autouse=True)
def _log_to_pytest():
    processors = [structlog.processors.format_exc_info, structlog.processors.KeyValueRenderer()]
    structlog.configure(processors, logger_factory=structlog.stdlib.LoggerFactory())


@pytest.fixture(scope="session")
def street_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("street") / "db"
    with garosu.create(folder, "fast") as database:
        plant_street(database)
    return folder


@pytest.fixture(scope="session")
def shared_server(street_folder, tmp_path_factory):
    """On the planted street, for tests that change nothing."""
    folder = shutil.copytree(street_folder, tmp_path_factory.mktemp("shared") / "db")
    with garosu.open(folder) as database, serving(database, credits={"drive": "© Drive Ltd"}) as server:
        yield server


@pytest.fixture
def street_db(street_folder, tmp_path):
    with garosu.open(shutil.copytree(street_folder, tmp_path / "street")) as database:
        yield database


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda database, **settings: stack.enter_context(serving(database, **settings))


@pytest.fixture(scope="module")
def browser():
    """For one module: while Playwright runs, no other test can start an event loop."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(params=SCREENS)
def page(browser, request):
    """It fails a test whose page throws, breaks its own policy, or is wider than its screen."""
    context, faults = browser.new_context(**SCREENS[request.param]), []
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield page
    width = page.evaluate("document.documentElement.scrollWidth")
    context.close()
    assert not faults
    assert width <= SCREENS[request.param]["viewport"]["width"]
