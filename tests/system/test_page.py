"""The page at /, in Chromium. Screenshots stay in each test's folder."""

import os

import pytest
from harness import Load, quote, wait_for
from sight import follow, locked, tool, write

pytestmark = pytest.mark.flavors("mariadb")

MARKUP_NAME = "<img src=x onerror=alert(1)>"
TOKEN = "0123456789abcdef0123"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser, driver = tool("chromium"), tool("chromedriver")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1280,1000",
                 f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(driver), options=options) as session:
        yield session


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        """Of the elements that can be seen."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"
            ".map((e) => e.textContent)", selector)

    def wait_to_show(self, selector, part):
        wait_for(f"{part!r} in {selector}", lambda: any(part in text for text in self.texts(selector)), 30)


@pytest.fixture
def page(chromium):
    chromium.get_log("browser")
    yield Page(chromium)
    chromium.get("about:blank")


def test_it_shows_the_stages_the_lag_and_the_diagnosis(page, source, target, service, tmp_path):
    follow(service, source, target, quote(MARKUP_NAME), changefeed="orders")
    service.create("audit", source, "blackhole://")
    page.browser.get(service.url)
    page.wait_to_show("#verdict", "healthy")
    assert page.texts(".stage h3") == ["source", "puller", "store", "broker", "collector", "sink"]
    with locked(target, quote(MARKUP_NAME)), Load(source, writers=1, pause=0.02):
        write(source, quote(MARKUP_NAME))
        page.wait_to_show("#summary", f"`d`.`{MARKUP_NAME}` is locked")
        page.browser.save_screenshot(str(tmp_path / "page.png"))
        assert page.texts("#chosen-id") == ["orders"]
        assert page.texts(".bottleneck h3") == ["sinkbottleneck"]
        assert all(float(rate.split()[0]) > 0 for rate in page.texts(".rate"))
        assert "PROCESSLIST" in page.texts("#next-step")[0]
        heights = page.browser.execute_script(
            "return ['checkpoint', 'resolved'].map((name) => document.querySelector('polyline.' + name).getBBox().y)")
        assert heights[0] < heights[1]
    assert page.texts("img") == []
    assert page.browser.get_log("browser") == []
    fetched = page.browser.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert {url.partition("?")[0] for url in fetched} == {service.url + "/api/v2/pipeline"}

    service.stop()
    page.wait_to_show("#trouble", "does not answer")
    service.start()
    wait_for("the warning to go", lambda: not page.texts("#trouble"))


def test_it_names_the_source_in_trouble(page, source, service):
    service.create("merge", {"east": source, "west": source}, "blackhole://")
    service.api("POST", "/changefeeds/merge/pause", {"source_id": "west"})
    page.browser.get(service.url)
    page.wait_to_show("#summary", "Source west: ")
    assert page.texts("#chosen-id") == ["merge"]
    assert page.browser.get_log("browser") == []


def test_its_policy_lets_no_other_script_run(page, service):
    assert "default-src 'none'" in service.request("GET", "/").getheader("Content-Security-Policy")
    page.browser.get(service.url)
    page.wait_to_show("#none", "ringfeed changefeed create")
    page.browser.execute_script("const script = document.createElement('script');"
                                "script.append('window.hasRun = true'); document.body.append(script)")
    assert page.browser.execute_script("return window.hasRun") is None


def test_it_serves_a_hundred_changefeeds(page, source, service, tmp_path):
    for n in range(100):
        service.create(f"feed-{n:02}", source, "blackhole://")
    service.pause("feed-77")
    page.browser.get(service.url)
    page.wait_to_show("#chosen-id", "feed-77")
    assert len(page.texts("#changefeeds tr")) == 100
    page.browser.save_screenshot(str(tmp_path / "page.png"))
    page.find("#filter").send_keys("feed-42")
    assert page.texts("#changefeeds button") == ["feed-42"]
    page.find("#changefeeds button").click()
    page.wait_to_show("#chosen-id", "feed-42")


def test_it_asks_for_the_token(page, new_service, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    service = new_service(flags=["--token-file", tmp_path / "token"]).start()
    for path in ("/metrics", "/api/v2/pipeline", "/api/v2/diagnosis"):
        assert service.request("GET", path).status == 401
    page.browser.get(service.url)
    page.wait_to_show("#login", "token")
    page.find("#token").send_keys("wrong\n")
    page.wait_to_show("#trouble", "not the token")
    assert page.texts(".stage") == []
    page.find("#token").send_keys(TOKEN + "\n")
    page.wait_to_show(".stage", "puller")
    page.browser.refresh()
    page.wait_to_show(".stage", "puller")
    assert TOKEN not in page.browser.current_url
