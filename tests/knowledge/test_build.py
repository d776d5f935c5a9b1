"""On a made-up ontology of a dozen terms."""

from pathlib import Path

import pandas as pd
import pytest

from rarediag.knowledge.prevalence import read_prevalence
from rarediag.model import load_scenario

TERMS = {
    1: "name: All",
    10: "name: Nerves\nis_a: HP:0000001",
    20: "name: Eyes\nis_a: HP:0000001",
    30: "name: Skin\nis_a: HP:0000001",
    40: "name: Heart\nis_a: HP:0000001",
    11: 'name: Tremor\nalt_id: HP:0000099\nsynonym: "Shaking" EXACT []\nis_a: HP:0000010',
    12: "name: Optic nerve loss\nis_a: HP:0000010\nis_a: HP:0000020",
    13: "name: Hand tremor\nis_a: HP:0000011",
    31: "name: Rash\nis_a: HP:0000030",
    32: "name: Scar\nis_a: HP:0000030",
    50: "name: obsolete Trembling\nis_obsolete: true\nreplaced_by: HP:0000011",
}
OBO = "format-version: 1.2\ndata-version: hp/releases/2030-01-01\n" + "".join(
    f"\n[Term]\nid: HP:{number:07}\n{clauses}\n" for number, clauses in reversed(TERMS.items())
)
SIGNS = [
    ("ORPHA:1", "Alpha, type 1", "", 99, "HP:0040281", "P"),
    ("ORPHA:1", "Alpha, type 1", "", 11, "1/10", "P"),
    ("ORPHA:1", "Alpha, type 1", "NOT", 31, "HP:0040280", "P"),
    ("ORPHA:1", "Alpha, type 1", "", 40, "HP:0040280", "C"),
    ("ORPHA:2", "Beta", "", 12, "90%", "P"),
    ("ORPHA:2", "Beta", "", 13, "1/4", "P"),
    ("ORPHA:2", "Beta", "", 31, "4/5", "P"),
    ("ORPHA:2", "Beta", "", 32, "HP:0040283", "P"),
    ("ORPHA:2", "Beta", "", 40, "HP:0040281", "P"),
    ("ORPHA:3", "Gamma", "", 31, "HP:0040283", "P"),
    ("ORPHA:3", "Gamma", "", 40, "", "P"),
    ("ORPHA:4", "Delta", "", 31, "0/7", "P"),
    ("OMIM:5", "Epsilon", "", 31, "7/7", "P"),
]
HPOA = (
    '#description: "made up [1: OMIM; 4 ORPHANET]"\n#version: 2030-01-02\n#hpo-version: releases/2030-01-01/hp.json\n'
    "database_id\tdisease_name\tqualifier\thpo_id\tfrequency\taspect\n"
) + "".join(f"{id_}\t{name}\t{no}\tHP:{term:07}\t{often}\t{aspect}\n" for id_, name, no, term, often, aspect in SIGNS)
MAP = "neuro: [HP:0000010]\neye: [Eyes]\nskin: [{under: Nerves, unless: All}, HP:0000030]\nheart: [HP:0000040]\n"
BUILD = "build ontology=hp.obo annotations=p.hpoa specialties=map.yaml"


def disorder(code, kind, *records):
    entries = "".join(
        f"<Prevalence><PrevalenceType><Name>{measure}</Name></PrevalenceType>"
        + (f"<PrevalenceClass><Name>{size}</Name></PrevalenceClass>" if size else "<PrevalenceClass/>")
        + f"<PrevalenceGeographic><Name>{region}</Name></PrevalenceGeographic></Prevalence>"
        for measure, size, region in records
    )
    kind = f"<DisorderType><Name>{kind}</Name></DisorderType>"
    return f"<Disorder><OrphaCode>{code}</OrphaCode>{kind}<PrevalenceList>{entries}</PrevalenceList></Disorder>"


POINT = "Point prevalence"
XML = "<JDBOR><DisorderList>{}{}{}</DisorderList></JDBOR>".format(
    disorder(1, "Disease", (POINT, "1-5 / 10 000", "Worldwide"), (POINT, "1-9 / 100 000", "Europe")),
    disorder(
        2,
        "Disease",
        (POINT, "", "Europe"),
        ("Annual incidence", "1-5 / 10 000", "Europe"),
        (POINT, "&lt;1 / 1 000 000", "France"),
    ),
    disorder(3, "Clinical subtype", (POINT, "1-9 / 100 000", "Europe")),
)


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {"hp.obo": OBO, "p.hpoa": HPOA, "map.yaml": MAP, "prev.xml": XML}.items():
        Path(name).write_text(content)


def weights(folder):
    return {disease.name.split()[0].strip(","): disease.prevalence for disease in load_scenario(folder).entries}


def test_the_rule_by_hand(rarediag, summary):
    assert "equally common" in rarediag(f"{BUILD} out=a").out
    scenario = load_scenario("a")
    assert (scenario.draw, scenario.diseases[0]) == ("once", "Alpha, type 1 (ORPHA:1)")
    # Beta's sums are 1.15 for neuro, 0.97 for skin, 0.9 for eye and 0.895 for heart.
    assert [disease.rules for disease in scenario.entries] == [
        ((0b0001, 0.895),),
        ((0b0111, 0.648),),
        ((0b1000, 0.545),),
    ]
    assert (summary("a")["diseases"], summary("a")["specialists"]) == (3, 4)
    assert summary("a")["versions"] == {"ontology": "2030-01-01", "annotations": "2030-01-02"}
    assert pd.read_csv("a/dropped.csv").values.tolist() == [
        ["Delta (ORPHA:4)", "no sign that the map gives to a specialty"]
    ]
    assert pd.read_csv("a/signs.csv").query("specialty == 'skin'")["sign"].tolist() == ["Rash", "Scar"]
    for line in "solve env=a", "recommend env=a", "train env=a algo=qlearning steps=2000":
        assert "No clinician has checked" in rarediag(line).out


@pytest.mark.parametrize("sign", ["tremor", "HP:0000011", "hp_11", "SHAKING", "HP:0000099"])
def test_prevalence_and_a_presenting_sign(rarediag, sign):
    rarediag(f"{BUILD} prevalence=prev.xml signs=[{sign}] out=a")
    assert weights("a") == {"Alpha": pytest.approx(5 * 0.895), "Beta": pytest.approx(0.05 * 0.25)}


@pytest.mark.parametrize(
    "content",
    [
        "code,prevalence\n1,5\n2,0.5\n",
        "1;5\n\nORPHA:2;0,5\n3;unknown\n",
        "Prevalence, by me\nOrphaCode\tper 100000\n1\t5\n2\t5e-1\n",
        "disease,class\n1,1-9 / 100 000\n2,1-9 / 1 000 000\n",
        "name,Prevalence,ORPHAcode\na,5,1\nb,.5,2\n",
        "1,1/20000\n2,0.0005%\n",
    ],
)
def test_a_table_of_prevalences_as_people_type_it(content):
    Path("t.csv").write_text(content, encoding="utf-8-sig")
    assert read_prevalence(Path("t.csv")).weights == pytest.approx({1: 5, 2: 0.5})


def test_lists_of_diseases(rarediag):
    Path("mine.csv").write_text('Our diseases\n\n"alpha, type 1"\nORPHA:3,Gamma\n2\n')
    rarediag(f"{BUILD} include=mine.csv exclude=[beta] out=a")
    assert list(weights("a")) == ["Alpha", "Gamma"]


@pytest.mark.parametrize(
    ("arguments", "name", "content", "cause"),
    [
        ("", "hp.obo", OBO[: OBO.index("[Term]\nid: HP:0000010")], "cut short: it refers to HP:0000001"),
        ("", "hp.obo", OBO[:-26], "cut short"),
        ("", "hp.obo", HPOA, "is no hp.obo"),
        ("", "hp.obo", OBO.replace("2030-01", "2029-06"), "mismatched files"),
        ("", "p.hpoa", OBO, "is no phenotype.hpoa"),
        ("", "p.hpoa", HPOA.replace("database_id\tdisease_name", "#DatabaseID\tDiseaseName"), "is too old"),
        ("", "p.hpoa", HPOA[:-20], "cut short"),
        ("", "p.hpoa", HPOA[: HPOA.index("ORPHA:3")], "has 2 Orphanet diseases, and its header promises 4"),
        ("", "p.hpoa", HPOA.replace("HP:0000032", "HP:0000777"), "row 12: HP:0000777 is not in hp.obo"),
        ("", "p.hpoa", HPOA.replace("4/5", "6/5"), "row 11: the frequency"),
        ("", "map.yaml", "neuro: [HP:0000777]", "map.yaml: line 1: unknown sign"),
        ("prevalence=prev.xml", "prev.xml", XML[:200], "cut short"),
        ("prevalence=prev.xml", "prev.xml", "<JDBOR/>", "holds no point prevalence"),
        ("prevalence=t.csv", "t.csv", "code,p\n1,5\n2,-1\n", "row 3"),
        ("prevalence=t.csv", "t.csv", "1,5\n2,1/2000\n", "unit is unknown"),
        ("signs=[tremmor]", "x", "", "did you mean 'Tremor'"),
        ("signs=[Trembling]", "x", "", "obsolete in HPO 2030-01-01; use HP:0000011 (Tremor)"),
        ("signs=[HP:0000050]", "x", "", "obsolete"),
        ("signs=[Scar] exclude=[2]", "x", "", "no disease is left: 2 not known to show Scar; 1 in exclude="),
        ("include=[Bta]", "x", "", "did you mean 'Beta'"),
        ("include=[77]", "x", "", "no ORPHA:77"),
        ("ontology=none.obo", "x", "", "none.obo: No such file"),
    ],
)
def test_a_fault_is_named(refusal, arguments, name, content, cause):
    Path(name).write_text(content)
    assert cause in refusal(f"{BUILD} {arguments}")
    assert not Path("outputs").exists()
