import json
import re
import subprocess
from html import unescape

import numpy as np
import pytest

import pitlint
from tests.auditing import tables
from tests.auditing.tables import SPLIT

MARKUP = '</td></svg><script>document.title="ran"</script><img src=x> {{ 7*7 }} `'
QUERY = """\
-- pitlint: samples=samples time=at
SELECT s.id, COUNT(*) AS visits
FROM samples s JOIN views v ON v.id = s.id AND v.dt BETWEEN '2025-01-01' AND '2025-01-31'
GROUP BY s.id
"""
MEASURE = """<pre id="out"></pre><script>onload = () => {
  const page = document.querySelector("iframe").contentDocument, all = s => [...page.querySelectorAll(s)];
  out.textContent = JSON.stringify({
    title: page.title, foreign: all("script, img").length, text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: all("a").filter(a => !page.querySelector(a.getAttribute("href"))).length,
    bars: all("#steps rect:last-of-type").map(r => r.getBBox().width / r.parentNode.clientWidth),
    timeline: all("#timeline rect").filter(r => r.getBBox().height > 0).length,
  })}</script>"""


@pytest.fixture
def report(frame, tmp_path):
    (tmp_path / "features.sql").write_text(QUERY)
    frame = tables.strong_number(frame, np.random.default_rng(0)).rename(columns={"leak": MARKUP})
    return pitlint.audit(frame, label="y", time="at", sql="features.sql", **SPLIT)


def test_page_stands_alone_and_links_lint_findings_to_columns(report):
    page = report.to_html()
    assert not re.search(r"<script|<img|<link|url\(|https?://", page)
    assert MARKUP in unescape(page)
    row = re.search(
        r'<tr id="(feature-\d+)">\s*<th><code>visits</code>.*?href="#(finding-\d+)"', page, re.DOTALL
    )
    finding = re.search(rf'id="{row[2]}">.*?</article>', page, re.DOTALL)[0]
    assert "PIT001" in finding
    assert "features.sql:3" in finding
    assert f'href="#{row[1]}"' in finding
    assert ("visits",) in [step.columns for step in report.steps]


@pytest.mark.tools
@pytest.mark.parametrize("width", [500, 1200])
def test_notebook_view_in_a_browser(report, tmp_path, width):
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{report._repr_html_()}{MEASURE}')
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},900"]
    command = ["chromium", *flags, (tmp_path / "notebook.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search(r'<pre id="out">(.*?)</pre>', dom, re.DOTALL)[1]))
    assert (seen["title"], seen["foreign"], seen["broken"]) == ("Leakage audit of <table>", 0, 0)
    assert MARKUP in seen["text"]
    assert seen["overflow"] == 0
    assert seen["bars"] == pytest.approx([2 * step.auc - 1 for step in report.steps], abs=0.01)
    assert seen["timeline"] >= len(report.timeline) > 10
