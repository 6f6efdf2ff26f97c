"""Whatever a user typed is shown as typed."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from featsweep.report.blocks import Column, Table
from featsweep.report.canvas import NARROW, Canvas, drawing, fitted, text_width
from featsweep.report.markup import latex, markdown

SIGNS = "\\`*_{}[]()<>#+-.,!|$&~^%\"':;/@ "


def one_cell(text):
    return [Table([Column("Name", "text")], [[text]], "title")]


def test_names_are_whole_in_the_page_and_the_figures(report_of, odd_names):
    report = report_of("names")
    assert "<script" not in report.html
    assert "<b>y" not in report.html
    assert "데이터 $x$_[i]%.csv" in report.answer
    assert all(name in report.answer for name in odd_names)
    for figure in (name for name in report.figures if name.startswith("frequency")):
        assert set(odd_names) - set(report.labels(figure)) == {odd_names[2], odd_names[-1]}
    drawn = {text for figure in report.figures for text in report.labels(figure)}
    assert any(text.startswith("<script>") for text in drawn)


@given(st.text(), st.integers(20, 200))
@example('\x00\n\uffff<g id="a" url(#b) <style></style>', 900)
def test_any_text_makes_a_valid_figure(text, width):
    label = fitted(text, width)
    assert text_width(label) <= width + 1e-9
    with drawing():
        canvas = Canvas(NARROW, 20)
        canvas.text(0, 10, f"[{label}]")
        svg = canvas.chart("name", "", "").svg
    assert ElementTree.fromstring(svg).findtext(".//{*}text") == f"[{label}]"


@settings(max_examples=300)
@given(st.text(SIGNS + "a1纹품", min_size=1).filter(lambda text: text == text.strip()))
@example("a\\|b &amp; _x_ snake_case")
def test_markdown_reads_back_as_typed(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    blocks = parser.parse(markdown(one_cell(text), "legend"))
    _, _, cell, _ = (block.children for block in blocks if block.type == "inline")
    assert [(part.type, part.content) for part in cell] == [("text", text)]


def test_latex_escapes():
    text = latex(one_cell("$x$ a_b|c\\d 5% 纹理\n--"), "")
    assert r"\$x\$ a\_b\textbar{}c\textbackslash{}d 5\% 纹理 -{\kern0pt}- \\" in text
    assert "XeLaTeX" in text
    numbers = Table([Column("a"), Column("b"), Column("c")], [["-1.5 ± 2", "–", "< 0.001"]])
    assert r"$-$1.5 $\pm$ 2 & \textendash{} & \textless{} 0.001" in latex([numbers], "")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_compiles(report_of, tmp_path):
    tables = [
        (report_of(name).folder / "leaderboard.tex").read_text() for name in ("sweep", "many")
    ]
    tables += [latex(one_cell(sign + SIGNS), SIGNS) for sign in "[*"]
    head = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([head, *tables, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
