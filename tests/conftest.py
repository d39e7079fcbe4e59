import os

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.browser import PATIENCE_MS, chromium, serving
from benchmarks.report import DATA
from core.kinds.logs.simulate import simulate_company


@pytest.fixture(scope="session", autouse=True)
def oddsift_home(tmp_path_factory):
    os.environ["ODDSIFT_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session", autouse=True)
def no_downloads(request, tmp_path_factory):
    """Only the tests on public data may fetch, or find, a network's weights."""
    if request.config.option.markexpr != "realdata":
        os.environ |= {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture(scope="session", autouse=True)
def no_spinning_threads():
    """Tests run side by side, and threads that wait busily for each other then crawl."""
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
    threadpool_limits(1, "blas")


@pytest.fixture(scope="session")
def public_data():
    return DATA


@pytest.fixture(scope="session")
def company():
    return simulate_company(9000, seed=11)


@pytest.fixture(scope="session")
def company_csv(company, tmp_path_factory):
    path = tmp_path_factory.mktemp("company") / "company.csv"
    company.drop("incident", "lookalike").write_csv(path)
    return path


@pytest.fixture(scope="session")
def dashboard(tmp_path_factory):
    with serving(env={"ODDSIFT_HOME": str(tmp_path_factory.mktemp("dashboard"))}) as (address, _):
        yield address


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test if the page shows a traceback or asks any other host for anything."""
    context = browser.new_context(viewport={"width": 1440, "height": 1400})
    context.set_default_timeout(PATIENCE_MS // 3)
    opened, outside = context.new_page(), []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    context.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1"), refuse)
    yield opened
    tracebacks = opened.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert not tracebacks
    assert not outside


@pytest.fixture
def empty_home_and_live_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ODDSIFT_HOME", str(tmp_path / "home"))
    (tmp_path / "live").mkdir()


@pytest.fixture
def live(tmp_path, monkeypatch):
    """The watched folder, whose files need not first lie still."""
    monkeypatch.setattr("core.watch.whole_files.STILL_SECONDS", 0)
    return tmp_path / "live"
