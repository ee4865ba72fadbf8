"""The HTML report in Chromium and Firefox, which `./dev test` installs. With RETAKE_SCREENSHOTS
set to a folder, each test leaves a picture of its last page there."""

import json
import os
import shutil
from urllib.parse import unquote

import browsers
import pytest
from browsers import webdriver
from harness import screen
from suite_helpers import echo, wait_until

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


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp(request.param)) as started:
        yield started


@pytest.fixture
def browser(any_browser, request):
    any_browser.set_window_size(1440, 1000)
    any_browser.get("about:blank")
    yield any_browser
    if folder := os.environ.get("RETAKE_SCREENSHOTS"):
        any_browser.save_screenshot(f"{folder}/{request.node.name}.png")


def find(browser, selector):
    return browser.find_element("css selector", selector)


def css(browser, selector, name):
    script = "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]"
    return browser.execute_script(script, selector, name)


def errors_of(browser):
    """Only Chromium tells them."""
    return browser.get_log("browser") if isinstance(browser, webdriver.Chrome) else []


def open_report(project, browser, *flags, status=1):
    project.retake("test", "--report", "html=report.html", *flags, status=status)
    address = (project.folder / "report.html").as_uri()
    browser.get(address)
    return address


def open_change(project, browser, scenario, before, after):
    """The report on a scenario whose `$WORD` changed since its baseline."""
    project.scenario({**scenario, "environment": {"WORD": before}})
    project.retake("test", "-u")
    project.scenario({**scenario, "environment": {"WORD": after}})
    return open_report(project, browser)


def stage(browser):
    return "\n".join(line.rstrip() for line in texts(browser, ".stage .line")).strip()


def stages_at_marks(browser):
    script = """return [...document.querySelectorAll('.tick')].map((tick) => {
        tick.click();
        const lines = [...document.querySelectorAll('.stage .line')];
        return [tick.title, lines.map((line) => line.textContent.trimEnd()).join('\\n').trimEnd()];
    })"""
    return browser.execute_script(script)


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
    assert css(browser, ".new .line span", "color") == "rgb(147, 229, 162)"
    assert "tea 4.00" in texts(browser, ".file .added.text")
    assert any("└─ curl -s" in listing for listing in texts(browser, ".listing"))

    marks = texts(browser, ".mark span")
    assert marks.index("snapshot: menu") < marks.index("press: Enter")
    assert any(mark.endswith("/buy") for mark in marks)
    slider = find(browser, "[type=range]")
    slider.send_keys(Keys.HOME)
    assert "bought" not in texts(browser, ".stage")[0]
    slider.send_keys(Keys.END)
    assert "bought" in texts(browser, ".stage")[0]
    press(browser, "p")
    wait_until(lambda: texts(browser, ".play") == ["Play"], "the player to end")
    assert "bought" in texts(browser, ".stage")[0]

    before = css(browser, "body", "backgroundColor")
    press(browser, "t")
    assert css(browser, "body", "backgroundColor") != before
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert errors_of(browser) == []


@pytest.mark.parametrize("any_browser", ["chromium"], indirect=True)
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
    find(browser, ".filter.failed").send_keys(Keys.SPACE)
    assert texts(browser, "li b") == ["menu"]


def test_one_capture_as_a_page(project, browser):
    project.write("run.json", json.dumps(project.capture({"script": r"printf 'a\033[1mb'"})))
    project.retake("show", "run.json", "-o", "run.html")
    browser.get((project.folder / "run.html").as_uri())
    assert texts(browser, ".flow .line") == ["ab"] and texts(browser, ".stage .line")[0] == "ab"
    assert errors_of(browser) == []


def test_the_address_names_what_is_shown(project, browser):
    for name in ("first", "it's 100% thé", "sub/last"):
        echo(project, name)
    address = open_report(project, browser)

    def shown():
        linked = browser.current_url
        (title,) = texts(browser, "h1 span:last-child")
        assert unquote(linked.partition("#")[2]) == title
        browser.get("about:blank")
        browser.get(linked)
        assert texts(browser, "h1 span:last-child") == [title]
        return title.split(".")[0]

    assert shown() == "first"
    find(browser, "li:nth-child(2)").click()
    assert shown() == "it's 100% thé"
    press(browser, "/", "last")
    assert shown() == "sub/last"
    press(browser, "/", "nothing like it")
    assert "#" not in browser.current_url

    for written in ("it's 100% thé.retake.json", "sub/last.retake.json", "./first"):
        browser.get(f"{address}#{written}")
        wait_until(lambda: written.strip("./") in "".join(texts(browser, "h1")), written)
    browser.get("about:blank")
    browser.get(f"{address}#gone%FF<b>")
    assert not texts(browser, "h1") and "no scenario “gone" in texts(browser, "[role=alert]")[0]
    assert errors_of(browser) == []


ASKING = {
    "script": 'for n in 1 2 3; do printf "$WORD $n? "; read -r a; echo "got $a in $PWD"; done',
    "steps": [{"type": "a\n"}, {"type": "b\n"}, {"snapshot": "asked"}],
}


def test_play_starts_at_the_start_and_each_mark_has_its_screen(project, browser):
    open_change(project, browser, ASKING, "old", "new")
    assert stage(browser).endswith("new 3?")
    script = """document.querySelector('.play').click();
        return document.querySelector('.track input').value"""
    assert browser.execute_script(script) == "0"
    last_lines = [shown.split("\n")[-2:] for _, shown in stages_at_marks(browser)]
    first, second = (f"got {key} in <working-directory>" for key in "ab")
    assert last_lines == [[first, "new 2?"], [second, "new 3?"], [second, "new 3?"]]
    assert len(texts(browser, ".difference")) == 1
    assert "transcript" in texts(browser, ".also")[0] and "final" in texts(browser, ".also")[0]


@pytest.mark.skipif(not shutil.which("nano"), reason="./dev test installs nano")
def test_the_player_shows_what_nano_drew_around_a_placeholder(project, browser):
    steps = [{"snapshot": "open"}, {"type": "x"}, {"snapshot": "typed"}, {"press": "Ctrl+O"}]
    steps += [{"snapshot": "saving"}, {"press": "Enter"}, {"snapshot": "saved"}]
    script = 'echo "see $PWD/a and more" > a; nano -I +1,500 "$PWD/a"'
    project.scenario({"script": script, "steps": steps, "terminal": {"columns": 100}})
    open_report(project, browser, "-u", status=0)
    baseline = json.loads(project.read("it.baseline.json"))
    shown = dict(stages_at_marks(browser))
    for name in ("open", "typed", "saving", "saved"):
        assert shown[f"snapshot: {name}"].split("\n") == [
            row.rstrip() for row in screen(baseline, name)
        ]
    assert "see <working-directory>/a and morex" in shown["snapshot: typed"]


def test_a_changed_body_names_its_request(project, browser):
    script = r"printf 'a\nb\nc\nd\ne\nf\n%s\n' $WORD | curl -s --data-binary @- http://api.test/v1"
    replay = {"http": [{"method": "POST", "host": "api.test", "path": "/v1"}]}
    open_change(project, browser, {"script": script, "replay": replay}, "old", "new")
    assert texts(browser, ".difference .record") == ["http request POST http://api.test/v1"]


def test_one_cell_of_a_wide_screen_is_readable_and_in_view(project, browser):
    script = r"printf '\033[?1049h\033[45H%0190d%s' 0 $WORD; read -r _"
    scenario = {"script": script, "terminal": {"columns": 200, "rows": 50}, "steps": []}
    open_change(project, browser, scenario, "a", "b")
    assert float(css(browser, ".new .grid", "fontSize")[:-2]) >= 11
    script = """return [...document.querySelectorAll('.grid mark')].map((mark) => {
        const [a, b] = [mark, mark.closest('.screen')].map((node) => node.getBoundingClientRect());
        return a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    })"""
    assert browser.execute_script(script) == [True, True]


@pytest.mark.parametrize("count, listed", [(350, 350), (1010, 1000)])
def test_steps_are_all_listed_or_counted(project, browser, count, listed):
    project.scenario({"command": "cat", "steps": [{"press": "a"}] * count})
    open_report(project, browser, "-u", status=0)
    assert len(texts(browser, ".mark")) == listed
    left_out = [f"{count - listed} more steps and requests are left out"] * (count > listed)
    assert texts(browser, ".marks .note") == left_out


def test_what_follows_a_failed_step_is_not_reached(project, browser):
    script = 'printf "$WORD? "; read -r a; echo "got $a" | tee saved.txt; read -r _'
    steps = [{"wait": "name"}, {"type": "Ada\n"}, {"snapshot": "later"}, {"press": "Enter"}]
    open_change(project, browser, {"script": script, "steps": steps}, "name", "who")
    assert "step 1 (wait: name) failed" in texts(browser, ".problem")[0]
    unreached = texts(browser, ".unreached li")
    assert {"terminal: screen later", "filesystem: saved.txt"} <= set(unreached)
    (difference,) = texts(browser, ".difference")
    assert "who" in difference and "got Ada" not in difference


@pytest.mark.parametrize(
    "before, after, marked, told",
    [
        (r"\033]8;;http://a.test\a", r"\033]8;;http://b.test\a", "a b", "link=http://b.test"),
        (r"\033[4m", r"\033[4:3m", "a b ", "curly"),
        (r"\033[m", r"\033[5m", "a b", "blink"),
    ],
)
def test_a_changed_link_or_style_is_marked(project, browser, before, after, marked, told):
    script = r'printf "\033[?1049hsee ${WORD}a b \033]8;;\a\033[m."; read -r _'
    open_change(project, browser, {"script": script, "steps": []}, before, after)
    for side in (".old", ".new"):
        assert "".join(texts(browser, f"{side} mark")).startswith(marked)
    assert "inset" in css(browser, ".new mark", "boxShadow")
    assert told in texts(browser, ".remark")[0]


def test_what_varies_comes_first(project, browser):
    project.scenario({"command": "echo steady"})
    project.retake("test", "-u")
    project.scenario({"command": "cat /proc/sys/kernel/random/uuid"})
    open_report(project, browser, "--repeat", "3")
    assert texts(browser, "h2")[0] == "Explanation" and not texts(browser, ".difference")
    assert "varies" in texts(browser, "section > .listing")[0]


def test_the_keyboard_keeps_its_focus_and_a_narrow_window_its_words(project, browser):
    echo(project, "other")
    steps = [{"type": "a\n"}, {"snapshot": "a-long-name-" * 4}]
    open_change(project, browser, {**ASKING, "steps": steps}, "old", "new")

    def focused():
        return browser.execute_script(
            "const {tagName, className} = document.activeElement; return className || tagName"
        )

    press(browser, Keys.ENTER)
    stops = []
    while "mark" not in focused() and len(stops) < 20:
        press(browser, Keys.TAB)
        stops.append(focused())
    assert "play" in stops and "BODY" not in stops
    press(browser, Keys.ARROW_UP)
    assert focused() == "mark step current" and texts(browser, ".current span")[0].startswith(
        "type"
    )
    press(browser, "j")
    assert focused() == "MAIN" and "other" in texts(browser, "h1")[0]
    press(browser, Keys.ESCAPE, Keys.ARROW_UP)
    assert focused() == "UL" and "it.retake" in texts(browser, "h1")[0]

    browser.set_window_size(360, 900)
    script = """return [...document.querySelectorAll('.badge, h3 small, h3 .tag')].map((node) => {
        const range = document.createRange();
        range.selectNodeContents(node);
        return range.getClientRects().length;
    })"""
    assert set(browser.execute_script(script)) == {1}
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")


def test_several_programs_each_have_a_window(project, browser):
    ask = ["sh", "-c", 'while read -r a; do echo "$WORD $a"; done']
    steps = [{"start": {"name": name, "command": ask}} for name in ("left", "right")]
    steps += [{"type": "one\n", "in": "left"}, {"type": "two\n"}, {"run": "echo $WORD three"}]
    open_change(project, browser, {"steps": steps}, "old", "new")
    assert texts(browser, ".stage figcaption b") == ["left", "right", "run steps"]
    assert len(texts(browser, ".difference")) == 1
    browser.find_elements("css selector", ".mark")[2].click()
    assert texts(browser, ".stage .active b") == ["left"]
    assert "new one" in stage(browser) and "two" not in stage(browser)


def test_an_animation_goes_through_the_steps_evenly(project, browser):
    project.write("run.json", json.dumps(project.capture({**ASKING, "environment": {"WORD": "x"}})))
    project.retake("show", "run.json", "-o", "demo.svg", "--animate")
    browser.get((project.folder / "demo.svg").as_uri())
    script = """const [animation] = document.getAnimations();
        animation.pause();
        animation.currentTime = arguments[0];
        const scene = [...document.querySelectorAll('#scenes > g')]
          .find((one) => one.getCTM().f === 0);
        return [...scene.querySelectorAll('use')]
            .map((row) => document.querySelector(row.href.baseVal).textContent.trim()).pop()"""
    shown = [browser.execute_script(script, ms) for ms in (1, 999, 1001, 1999, 2001, 4900)]
    assert shown == ["x 1?", "x 1?", "x 2?", "x 2?", "x 3?", "x 3?"]
