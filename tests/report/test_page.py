import html
import shutil
from dataclasses import replace

import pytest
from toy import Knowledge, Toy

from headstart.core.errors import HeadstartError
from headstart.report import Report
from headstart.study import compare, read

HOSTILE = "<script>document.title='x'</script> $\\frac$ _"


@pytest.fixture(scope="module")
def report():
    target = Toy(HOSTILE)
    study = compare(Knowledge(0), target, methods=["auto", "harmful"], workers=1, command=f"compare {HOSTILE}")
    trials = dict(zip(["scratch", "auto", f"_{HOSTILE}"], study.trials.values(), strict=True))
    return Report(replace(study, trials=trials, source=None, best={}))


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    path = report.save(tmp_path_factory.mktemp("report") / "report.html")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(path.as_uri())
        yield page


@pytest.mark.parametrize("width", [1280, 360])
def test_the_verdict_comes_first_and_nothing_overflows(page, width):
    page.set_viewport_size({"width": width, "height": 740})
    verdict = page.locator(".verdict").first
    assert verdict.inner_text().startswith("auto: helped")
    assert verdict.bounding_box()["y"] + verdict.bounding_box()["height"] < 740
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_stands_alone_and_its_plots_load(page):
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]


def test_users_text_stays_text(page):
    assert page.locator("script").count() == 0
    assert HOSTILE in page.locator("h1").inner_text()


def test_every_run_is_listed(page):
    page.get_by_text("Every run", exact=True).click()
    assert page.locator("details tbody tr:visible").count() == 30


def test_a_page_replaces_only_a_page(report, tmp_path):
    for _ in range(2):
        path = report.save(tmp_path / "page.html")
    path.write_text("<title>Mine</title>")
    with pytest.raises(HeadstartError, match="would be lost"):
        report.save(path)


def test_a_notebook_gets_the_page_even_of_one_point_a_run(tmp_path):
    (tmp_path / "curves.csv").write_text("method,seed,steps,score\nscratch,0,0,0\nppo,0,0,0\n")
    frame = Report(read(tmp_path))._repr_html_()
    assert frame.startswith("<iframe")
    assert "ppo: <strong>inconclusive</strong>" in html.unescape(frame)
