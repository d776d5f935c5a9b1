from pathlib import Path

import pandas as pd
import pytest

from rarediag.knowledge.catalogues import ORPHANET
from rarediag.knowledge.prevalence import read_prevalence
from rarediag.model import load_scenario
from rarediag.model.files import stored_form
from tests.knowledge.world import BUILD, BUILD_OMIM, HPOA, OBO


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


def weights(folder):
    catalogue = load_scenario(folder).catalogue
    return {name.split()[0].strip(","): weight for name, weight in zip(catalogue.names, catalogue.weight, strict=True)}


def test_what_is_kept_and_dropped(rarediag, summary):
    assert "No clinician has checked" in rarediag(f"{BUILD} out=a").out
    assert load_scenario("a").diseases == ("Alpha, type 1 (ORPHA:1)", "Beta (ORPHA:2)", "Gamma (ORPHA:3)")
    assert (summary("a")["diseases"], summary("a")["specialists"]) == (3, 4)
    assert summary("a")["versions"] == {"ontology": "2030-01-01", "annotations": "2030-01-02"}
    assert pd.read_csv("a/dropped.csv").values.tolist() == [
        ["Delta (ORPHA:4)", "no sign that the map gives to a specialty"]
    ]
    signs = pd.read_csv("a/signs.csv")
    assert signs.query("disease.str.startswith('Alpha')")[["sign", "frequency"]].values.tolist() == [["Tremor", 0.895]]
    assert signs.query("specialty == 'skin'")["frequency"].tolist() == [0.75, 0.17, 0.17]  # 4/5 counts as 4.5/6


@pytest.mark.parametrize("keys", ["prevalence=t.csv", "'include=[5,MIM 6,omim:7]' exclude=[<b>zeta</b>]"])
def test_omim_codes(rarediag, keys):
    Path("t.csv").write_text("OMIM,prevalence\nOMIM:5,2\n6,1\n")
    rarediag(f"{BUILD_OMIM} {keys} out=a")
    assert list(weights("a")) == ["Epsilon", "Beta"]


def test_the_stored_scenario_is_whole_or_refused(rarediag, refusal):
    rarediag(f"{BUILD} out=a")
    stored = Path("a/phenotypes.safetensors")
    assert stored_form(load_scenario("a")) == (stored.name, stored.read_bytes())
    stored.write_bytes(stored.read_bytes()[:-1] + b"?")
    assert "is damaged" in refusal("recommend env=a")


@pytest.mark.parametrize("sign", ["tremor", "HP:0000011", "hp_11", "SHAKING", "HP:0000099"])
def test_prevalence_and_a_presenting_sign(rarediag, sign):
    Path("prev.xml").write_text(XML)
    rarediag(f"{BUILD} prevalence=prev.xml signs=[{sign}] out=a")
    assert weights("a") == {"Alpha": pytest.approx(5 * 0.895), "Beta": pytest.approx(0.05 * 0.3)}


@pytest.mark.parametrize(
    "content",
    [
        "code,prevalence\n1,5\n2,0.5\n",
        "1;5\n\nORPHA:2;0,5\n3;unknown\n",
        "Prevalence, by me\nOrphaCode\tper 100000\n1\t5\n2\t5e-1\n",
        "disease,class\n1,1-9 / 100 000\n2,1-9 / 1 000 000\n",
        "name,Prevalence,ORPHAcode\na,5,1\nb,.5,2\n",
        "1,1/20000\n2,0.0005%\n",
        "1;1/20.000\n2;5/1.000.000\n",
        "1;1/20.000\n2;1/200,000\n",
    ],
)
def test_a_table_of_prevalences_as_people_type_it(content):
    Path("t.csv").write_text(content, encoding="utf-8-sig")
    assert read_prevalence(Path("t.csv"), ORPHANET).weights == pytest.approx({"ORPHA:1": 5, "ORPHA:2": 0.5})


def test_lists_of_diseases(rarediag):
    Path("mine.csv").write_text('Our diseases\n\n"alpha, type 1"\nORPHA:3,Gamma\n2\n')
    rarediag(f"{BUILD} include=mine.csv exclude=[beta] out=a")
    assert list(weights("a")) == ["Alpha", "Gamma"]


def test_omims_number_sign_starts_a_code_and_not_a_comment(rarediag):
    Path("mine.txt").write_text("# Our diseases\n#5\nOMIM:8\n#6,Beta 2\n")
    rarediag(f"{BUILD_OMIM} include=mine.txt out=a")
    assert load_scenario("a").catalogue.ids == ["OMIM:5", "OMIM:6", "OMIM:8"]


@pytest.mark.parametrize(
    ("arguments", "name", "content", "cause"),
    [
        ("", "hp.obo", OBO[: OBO.index("[Term]\nid: HP:0000010")], "cut short: it refers to HP:0000001"),
        ("", "hp.obo", OBO[:-26], "cut short"),
        ("", "hp.obo", HPOA, "is no hp.obo"),
        ("", "hp.obo", OBO.replace("2030-01", "2029-06"), "mismatched files"),
        ("", "p.hpoa", OBO, "is no phenotype.hpoa"),
        ("", "p.hpoa", HPOA.replace("database_id\tdisease_name", "#DatabaseID\tDiseaseName"), "is too old"),
        ("", "p.hpoa", HPOA[:-27], "cut short"),
        ("", "p.hpoa", HPOA[: HPOA.index("ORPHA:3")], "has 2 Orphanet diseases, and its header promises 4"),
        ("", "p.hpoa", HPOA.replace("HP:0000032", "HP:0000777"), "row 12: HP:0000777 is not in hp.obo"),
        ("", "p.hpoa", HPOA.replace("4/5", "6/5"), "row 11: the frequency"),
        ("", "map.yaml", "neuro: [HP:0000777]", "map.yaml: line 1: unknown sign"),
        ("prevalence=prev.xml", "prev.xml", XML[:200], "cut short"),
        ("prevalence=prev.xml", "prev.xml", "<JDBOR/>", "holds no point prevalence"),
        ("prevalence=t.csv", "t.csv", "code,p\n1,5\n2,-1\n", "row 3"),
        ("prevalence=t.csv", "t.csv", "1,5\n2,1/2000\n", "unit is unknown"),
        ("prevalence=prev.xml catalogue=omim", "prev.xml", XML, "is for Orphanet's diseases"),
        ("genes=g.txt", "g.txt", "gene_symbol\tdisease_id\nAAA\tOMIM:999\n", "names no gene"),
        ("genes=g.txt", "g.txt", HPOA, "is no genes_to_phenotype.txt"),
        ("", "hp.obo", OBO.replace("name: All", "name: All\nis_a: HP:0000013"), "a kind of itself"),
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
