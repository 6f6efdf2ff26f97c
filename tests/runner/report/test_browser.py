"""The reports as headless Chromium lays them out."""

import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import pytest

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PAGES = [(name, 1100) for name in ("wine_sbs", "names", "sweep", "wide", "many")] + [("names", 390)]
MEASURE = """
function measure(frame) {
  const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
  const cut = [], crowded = [], sizes = [];
  for (const svg of all("svg")) {
    const sheet = svg.getBoundingClientRect(), upright = [];
    sizes.push(10 * sheet.width / svg.viewBox.baseVal.width);
    for (const text of svg.querySelectorAll("text")) {
      const a = text.getBoundingClientRect(), where = svg.id + ": " + text.textContent;
      if (a.left < sheet.left || a.right > sheet.right + 1 || a.top < sheet.top - 1
          || a.bottom > sheet.bottom + 1) cut.push(where);
      if (Math.abs(text.getCTM().b) > 0.01 && Math.abs(text.getCTM().a) > 0.01) continue;
      if (upright.some(b => a.left < b.right && b.left < a.right
                            && a.top + 3 < b.bottom && b.top + 3 < a.bottom)) crowded.push(where);
      upright.push(a);
    }
  }
  return {
    cut, crowded, smallest_text: Math.min(...sizes), figures: sizes.length,
    sideways: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    headline: page.querySelector("h1").innerText,
    names: all("bdi").map(name => name.innerText),
    outside: all("script, link, img, image, iframe, [src]").length,
    ids: all("[id]").map(element => element.id),
    links: all("a, use").map(link => link.getAttribute("href") ?? link.href.baseVal),
  };
}
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(measure);
  document.body.textContent = JSON.stringify(found);
};
"""
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def seen(report_of, tmp_path_factory):
    """One browser opens all the pages, each in a frame and away from its run folder."""
    place = tmp_path_factory.mktemp("browser")
    # Without the page's own ban on scripts, a name that was not escaped would run.
    pages = [(re.sub("<meta http-equiv.*>", "", report_of(n).html), width) for n, width in PAGES]
    frames = "".join(f'<iframe width={w} srcdoc="{escape(html)}"></iframe>' for html, w in pages)
    file = place / "frames.html"
    file.write_text(
        f"<!DOCTYPE html><meta charset=utf-8><script>{MEASURE}</script>{frames}", "utf-8"
    )
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={place / 'profile'}"]
    done = subprocess.run(
        [*command, "--dump-dom", file.as_uri()], capture_output=True, timeout=180, check=True
    )
    body = re.search("<body>(.*)</body>", done.stdout.decode(), re.S)[1]
    return dict(zip(PAGES, json.loads(unescape(body)), strict=True))


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_the_page_is_readable(seen, report_of, page):
    found = seen[page]
    assert found["headline"] in report_of(page[0]).answer
    assert found["figures"] == len(report_of(page[0]).figures) > 0
    assert (found["cut"], found["crowded"], found["sideways"]) == ([], [], 0)
    assert found["smallest_text"] >= 8


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_the_page_needs_no_other_file(seen, page):
    found = seen[page]
    assert found["outside"] == 0
    assert len(set(found["ids"])) == len(found["ids"])
    assert set(found["links"]) <= {f"#{name}" for name in found["ids"]}


def test_names_are_shown_as_typed(seen, odd_names):
    assert sorted(seen["names", 1100]["names"]) == sorted(odd_names)
