"""Figures and tables for a paper."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.colors import to_hex
from PIL import Image

from rarediag.reports.blocks import Table
from rarediag.reports.drawing import Paper, looks_of
from rarediag.reports.runs.figures import Figures
from rarediag.reports.runs.latex import escaped, latex_tables
from rarediag.runs.results import read_results

ODD = r"_a $x^2$ & 5% #1 {b} ~ \emph <|> --α"


def regret_figure(stock, paper):
    results = read_results(stock / "more").renamed({"sarsa": ODD}, {"doctors5": "d"})
    return Figures(results, []).of_study(results.studies[0])["regret_by_steps"].image(paper)


def test_a_pdf_is_a_column_wide_with_truetype_and_the_same_every_time(stock):
    pdf = regret_figure(stock, Paper("pdf", 3.3))
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.3 * 72)
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"Date" not in pdf
    assert pdf == regret_figure(stock, Paper("pdf", 3.3))


def test_text_stays_text_in_an_svg(stock):
    svg = regret_figure(stock, Paper("svg", 6.9))
    root = ElementTree.fromstring(svg)
    assert {ODD, "regret", "0%"} <= {each.text for each in root.findall(".//{*}text")}
    assert root.get("width") == "496.8pt"
    assert svg == regret_figure(stock, Paper("svg", 6.9))


def test_the_page_keeps_its_own_figures(runs, rarediag):
    rarediag("report run=more figures=PNG width=2.5 out=r")
    assert Image.open("r/regret_by_seconds.png").width == 2.5 * 400
    sources = re.findall(r'src="(.{0,30})', Path("r/report.html").read_text())
    assert len(sources) == 5 and all(each.startswith("data:image/png;base64,iVBOR") for each in sources)


def test_a_setting_keeps_its_colour_whatever_is_drawn_and_whatever_it_is_called(runs, rarediag, sheets):
    def colours(label):
        return {to_hex(lines[label].get_color()) for lines in sheets.values() if label in lines}

    rarediag("report run=two")
    usual = colours("qlearning")
    assert len(usual) == 1 and usual != colours("sarsa")
    sheets.clear()
    rarediag("report run=two curves=QLearning 'labels={qlearning: \"Q, plain\", clinic.yaml: Clinic}' out=r")
    assert list(sheets["Regret on Clinic, by steps"]) == ["Q, plain"]
    assert colours("Q, plain") == usual
    assert not any("sarsa" in label for lines in sheets.values() for label in lines)
    assert set(pd.read_csv("r/results.csv")["setting"]) == {"sarsa", "Q, plain"}


def test_forty_settings_differ_in_colour_and_without_it():
    looks = looks_of(map(str, range(40))).values()
    assert len({look.colour for look in looks}) == len({(look.dashes, look.marker) for look in looks}) == 41


def test_a_long_regret_curve_averages_neighbours_and_ends_at_the_final_policy(rarediag, sheets, summary):
    rarediag("train algo=sarsa steps=1000 evaluation.points=100 out=run")
    rarediag("report run=run")
    recorded = pd.read_csv("run/progress.csv")
    steps, regrets = sheets["Regret on doctors10, by steps"]["sarsa"].get_data()
    assert [*steps[:2], *steps[-2:]] == [15, 35, 990, 1000]
    assert regrets[:49] == pytest.approx(recorded["regret"].to_numpy().reshape(50, 2).mean(axis=1)[:49])
    assert regrets[-1] == pytest.approx(summary("run")["regret"])
    assert sheets["Regret on doctors10, by seconds"]["sarsa"].get_xdata()[-1] == recorded["seconds"].iloc[-1]


def test_the_latex_table_has_the_numbers_of_the_csv(runs, rarediag, sheets):
    rarediag("report run=more labels={sarsa:S_1}")
    (row,) = (line for line in Path("more/results.tex").read_text().splitlines() if line.startswith(r"S\_1 & "))
    jobs = pd.read_csv("more/results.csv")
    regrets = 100 * jobs["regret"]
    wanted = [*jobs[["mean", "variance", "cvar"]].mean(), regrets.mean(), regrets.min(), regrets.max()]
    for cell, value in zip(re.findall(r"\d+\.\d+", row), wanted, strict=False):
        assert cell == f"{value:.{len(cell.partition('.')[2])}f}"
    assert len(re.findall(r"\d+\.\d+", row)) >= len(wanted)


def test_escapes():
    assert escaped(r"a_b\c{$}^~") == r"a\_b\textbackslash{}c\{\$\}\textasciicircum{}\textasciitilde{}"
    assert escaped("α=1 Zoe\u0308 ß") == r"\ensuremath{\alpha}=1 Zo\"{e} \ss{}"
    assert escaped("[a]--\n\n病") == r"{[}a{]}-{}- \rarediagchar{病}{75C5}"


@pytest.mark.skipif(not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="needs LaTeX and Poppler")
def test_latex_prints_names_as_they_are(tmp_path):
    names = ["(a) $x$ & 5% #1 {b}", r"[2] \emph <|> --α", '* "q" η=1', "Gómez Straße 病"]
    table = Table("T", ["", "n"], [[name, "-1"] for name in names], "".join(map(chr, range(32, 0x500))))
    (tmp_path / "results.tex").write_text(latex_tables([table]), encoding="utf-8")
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{results}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert all(name.replace(" ", "") in text.replace(" ", "") for name in [*names[:3], "Straße [U+75C5]"])
