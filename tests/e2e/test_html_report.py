"""The HTML report in Chromium, which `./dev test` installs."""

import json
import os
import shutil

import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="./dev test installs it")
Keys = webdriver.Keys

MENU = r"""
script: |
  printf '\033[?1049h\033[H\033[1;32mMenu\033[m 日本 <img src=x onerror=alert(1)></script>\r\n'
  cat "{{scenario_dir}}/price.txt" | tee order.txt
  read -r _
  curl -s {{http_url}}/buy
  read -r _
replay:
  http: [{path: /buy, body: bought}]
observe: trace
steps:
  - snapshot: menu
  - press: Enter
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("./dev test installs Chromium")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = """headless disable-gpu disable-quic no-first-run disable-background-networking
        disable-component-update disable-sync window-size=1400,900""".split()
    flags.append(f"user-data-dir={tmp_path_factory.mktemp('chromium')}")
    for flag in flags + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as chromium:
        yield chromium


def texts(browser, selector):
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((node) => !node.closest('[hidden]')).map((node) => node.textContent)"""
    return browser.execute_script(script, selector)


def press(browser, *keys):
    webdriver.ActionChains(browser).send_keys(*keys).perform()


def failing_suite(project):
    project.write("price.txt", "tea 3.00\n")
    project.scenario(MENU, "menu")
    project.scenario({"command": "echo fine", "tags": ["quick"]}, "a-pass")
    project.retake("test", "-u")
    project.write("price.txt", "tea 4.00\n")


def test_a_failure_comes_first_with_screens_player_files_and_processes(project, browser):
    failing_suite(project)
    project.retake("test", "--report", "html=report.html", status=1)
    browser.get((project.folder / "report.html").as_uri())
    assert texts(browser, "li b") == ["menu", "a-pass"]
    assert (
        texts(browser, ".old .grid mark")[0] == "3" and texts(browser, ".new .grid mark")[0] == "4"
    )
    assert "<img src=x onerror=alert(1)></script>" in texts(browser, ".new .line")[0]
    assert not texts(browser, "img") and not texts(browser, "#fallback")
    green = browser.find_element("css selector", ".new .line span").value_of_css_property("color")
    assert green == "rgba(147, 229, 162, 1)"
    assert "tea 4.00" in texts(browser, ".file .added.text")
    assert any("└─ curl -s" in listing for listing in texts(browser, ".listing"))

    marks = texts(browser, ".mark span")
    assert marks.index("snapshot: menu") < marks.index("press: Enter")
    assert any(mark.endswith("/buy") for mark in marks)
    slider = browser.find_element("css selector", "[type=range]")
    slider.send_keys(Keys.HOME)
    assert "bought" not in texts(browser, ".stage")[0]
    slider.send_keys(Keys.END)
    assert "bought" in texts(browser, ".stage")[0]
    press(browser, "p")
    wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait(browser, 60)
    wait.until(lambda _: texts(browser, ".play") == ["Play"])
    assert "bought" in texts(browser, ".stage")[0]

    background = browser.find_element("tag name", "body").value_of_css_property
    before = background("background-color")
    press(browser, "t")
    assert background("background-color") != before
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_five_thousand_scenarios_by_keyboard(project, browser):
    failing_suite(project)
    cases = {f"case{number}": {} for number in range(4998)}
    project.scenario({"command": "true", "skip": "not today", "cases": cases}, "many")
    project.retake("test", "--report", "html=report.html", status=1)
    browser.get((project.folder / "report.html").as_uri())
    assert len(texts(browser, "li")) == 5000
    press(browser, "j")
    assert "a-pass" in texts(browser, "h1")[0] and "fine" in texts(browser, ".flow")[0]
    press(browser, "/", "case4321")
    assert texts(browser, "li b") == ["many#case4321"]
    press(browser, Keys.BACKSPACE, Keys.ARROW_DOWN)
    assert len(texts(browser, "li")) == 11 and "#case4322" in texts(browser, "h1")[0]
    browser.refresh()
    assert "#case4322" in texts(browser, "h1")[0]
    browser.find_element("css selector", ".filter.failed").send_keys(Keys.SPACE)
    assert texts(browser, "li b") == ["menu"]


def test_one_capture_as_a_page(project, browser):
    project.write("run.json", json.dumps(project.capture({"script": r"printf 'a\033[1mb'"})))
    project.retake("show", "run.json", "-o", "run.html")
    browser.get((project.folder / "run.html").as_uri())
    assert texts(browser, ".flow .line") == ["ab"] and texts(browser, ".stage .line")[0] == "ab"
    assert browser.get_log("browser") == []
