"""The report in headless Chromium, offline. Screenshots go to build/screenshots."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCREENSHOTS = ROOT / "build" / "screenshots"
WIDTHS = {"desktop": 1280, "phone": 360}
AWKWARD = "<b>=SUM(A1)</b>" + "W" * 120

# On a phone, tables scroll inside their frames. Nothing else may leave the window or its drawing.
FIND_OVERFLOW = """() => {
  document.querySelectorAll("details").forEach(details => details.open = true);
  const outside = (inner, outer) => {
    const [a, b] = [inner, outer].map(element => element.getBoundingClientRect());
    return a.width > 0 && (a.left < b.left - 1 || a.right > b.right + 1);
  };
  const page = document.documentElement;
  const found = [...document.querySelectorAll("body *:not(.scroll *, svg *), svg text")]
    .filter(element => outside(element, element.ownerSVGElement ?? page))
    .map(element => `${element.tagName}: ${element.textContent.slice(0, 60)}`);
  for (const frame of innerWidth < 1280 ? [] : document.querySelectorAll(".scroll")) {
    const table = frame.firstElementChild;
    if (frame.scrollWidth > frame.clientWidth) found.push(`cut off: ${table.ariaLabel}`);
  }
  return page.scrollWidth > page.clientWidth ? ["the page scrolls sideways", ...found] : found;
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        no_names = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield driver.chromium.launch(executable_path=chromium, args=[no_names])


def faults(browser, path, width, scheme="light", screenshot=None):
    """What overflows, and what the page asks for beyond its own file, even if that is blocked."""
    page = browser.new_page(
        viewport={"width": width, "height": 900}, color_scheme=scheme, offline=True
    )
    found = []
    page.on("request", lambda sent: sent.url == path.as_uri() or found.append(f"loads {sent.url}"))
    page.on("console", lambda message: found.append(f"says {message.text}"))
    page.goto(path.as_uri())
    if screenshot:
        page.screenshot(path=SCREENSHOTS / f"{screenshot}.png")
    found += page.evaluate(FIND_OVERFLOW)
    page.close()
    return found


def render(program, folder, *records):
    command = [program, "report", "--out", folder, "--from", *records]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module")
def reports(browser, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    h100, h200 = ROOT / "results" / "h100.json", ROOT / "results" / "h200.json"
    record = json.loads(h100.read_text())
    record["environment"] |= {"gpu": AWKWARD, "skipped": [AWKWARD]}
    run = {"evidence": "measured", "workload": "run", "label": AWKWARD}
    record["rows"].append(run | {"seconds": 1, "joules": 300})
    (folder / "awkward.json").write_text(json.dumps(record))
    costs = {"seconds": 1, "joules": 300, "net_joules": 200, "per": {AWKWARD: 512}}
    versus = {"versus": {"label": AWKWARD, "joules_ratio": 1, "joules_verdict": "same"}}
    record["rows"] = [run | costs, run | costs | versus, run | costs | {"evidence": "modelled"}]
    (folder / "own.json").write_text(json.dumps(record))
    small = folder / "small.json"
    record = json.loads(h100.read_text())
    record["rows"] = [row for row in record["rows"] if row["workload"] == "mlp"]
    small.write_text(json.dumps(record))
    return {
        "many-cards": render(program, folder / "many", *[small] * 5),
        "own-work": render(program, folder / "own", folder / "own.json"),
        "one-card": render(program, folder / "one", h100),
        "two-cards": render(program, folder / "two", h100, h200),
        "awkward-text": render(program, folder / "awkward", folder / "awkward.json", h200),
    }


@pytest.mark.parametrize("device", WIDTHS)
@pytest.mark.parametrize(
    "name", ["own-work", "one-card", "two-cards", "many-cards", "awkward-text"]
)
def test_the_page_fits_and_needs_nothing_else(browser, reports, name, device):
    screenshot = device if name == "one-card" else None
    page = reports[name] / "report.html"
    assert faults(browser, page, WIDTHS[device], screenshot=screenshot) == []


def test_the_page_opens_with_a_few_findings_beside_a_chart(browser, reports):
    page = browser.new_page(viewport={"width": WIDTHS["desktop"], "height": 900}, offline=True)
    page.goto((reports["two-cards"] / "report.html").as_uri())
    page.screenshot(path=SCREENSHOTS / "opening.png")
    assert page.locator(".findings li").count() == page.locator("#findings li").count() == 6
    findings, chart = (page.locator(f"#findings {part}").bounding_box() for part in ("ul", "svg"))
    assert findings["x"] + findings["width"] < chart["x"]
    assert chart["y"] < 600
    for link in page.locator("#findings a").all():
        assert page.locator(link.get_attribute("href")).count() == 1


def test_a_lone_chart_stands_beside_its_sections_words(browser, reports):
    page = browser.new_page(viewport={"width": WIDTHS["desktop"], "height": 900}, offline=True)
    page.goto((reports["one-card"] / "report.html").as_uri())
    whole, remarks, chart = (
        page.locator(f"#precision {part}").bounding_box() for part in ("", ".remarks", "figure")
    )
    assert remarks["x"] + remarks["width"] < chart["x"]
    assert chart["y"] < remarks["y"]
    assert chart["x"] + chart["width"] == pytest.approx(whole["x"] + whole["width"], abs=1)


def test_the_grids_words_give_each_figure_once(browser, reports):
    page = browser.new_page(offline=True)
    page.goto((reports["one-card"] / "report.html").as_uri())
    words = " ".join(page.locator("#grid > :is(p, .remarks)").all_inner_texts()).replace(
        "\xa0", " "
    )
    assert [words.count(digits) for digits in ("119 mJ", "20.4 mJ", "12.4 mJ")] == [1, 1, 1]
    assert not any(digits in words for digits in ("0.119", "0.0204", "0.0124"))


def test_users_text_is_shown_as_typed(browser, reports):
    page = browser.new_page(offline=True)
    page.goto((reports["awkward-text"] / "report.html").as_uri())
    assert AWKWARD in page.inner_text("#work")
    assert page.locator("b").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_chart_stands_alone_in_either_theme(browser, reports, scheme):
    chart = reports["one-card"] / "report.svg"
    assert faults(browser, chart, 640, scheme, screenshot=f"chart-{scheme}") == []
    page = browser.new_page(color_scheme=scheme, offline=True)
    page.goto(chart.as_uri())
    lightness = """name => {
      const [red, green, blue] = getComputedStyle(document.querySelector(name)).fill.match(/\\d+/g);
      return (+red + +green + +blue) / 765;
    }"""
    assert abs(page.evaluate(lightness, "rect") - page.evaluate(lightness, "text")) > 0.7


@pytest.mark.parametrize(
    ("planted", "fault"),
    [
        ('<p style="width: 2000px; max-width: none">wide</p>', "scrolls sideways"),
        ('<svg viewBox="0 0 10 10"><text y="9">cut off</text></svg>', "text: cut off"),
        ('<div class="scroll"><table style="width: 1300px"><td>wide</table></div>', "cut off: "),
        ('<img src="beside.png">', "beside.png"),
    ],
)
def test_planted_faults_are_found(browser, reports, planted, fault):
    page = reports["own-work"] / "planted.html"
    page.write_text(page.with_name("report.html").read_text().replace("<main>", "<main>" + planted))
    assert any(fault in found for found in faults(browser, page, WIDTHS["desktop"]))
