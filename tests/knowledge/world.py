"""A made-up ontology of a dozen terms, with a few diseases of each catalogue."""

import json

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
    60: "name: Fatigue\nis_a: HP:0000001",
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
    ("OMIM:6", "Beta 2", "", 13, "3/4", "P"),
    ("OMIM:6", "Beta 2", "", 40, "1/9", "P"),
    ("OMIM:7", "<b>Zeta</b>", "", 12, "", "P"),
    ("OMIM:8", "Eta", "", 32, "2/2", "P"),
    ("OMIM:8", "Eta", "", 40, "5/6", "P"),
    # No specialty finds their sign, so they are dropped. They make the other signs rare, as real ones are.
    *((f"OMIM:{number}", "Filler", "", 60, "", "P") for number in range(100, 130)),
]
HPOA = (
    '#description: "made up [34: OMIM; 4 ORPHANET]"\n#version: 2030-01-02\n#hpo-version: releases/2030-01-01/hp.json\n'
    "database_id\tdisease_name\tqualifier\thpo_id\tfrequency\taspect\treference\n"
) + "".join(
    f"{id_}\t{name}\t{no}\tHP:{term:07}\t{often}\t{aspect}\tPMID:{id_[-1]}\n"
    for id_, name, no, term, often, aspect in SIGNS
)
MAP = "neuro: [HP:0000010]\neye: [Eyes]\nskin: [{under: Nerves, unless: All}, HP:0000030]\nheart: [HP:0000040]\n"
BUILD = "build ontology=hp.obo annotations=p.hpoa specialties=map.yaml"
GENES = "gene_symbol\tdisease_id\nAAA\tOMIM:8\nAAA\tORPHA:3\nAAA\tORPHA:3\n-\tOMIM:5\n"
PREVALENCE = "5,1\n6,1.2\n7,0.9\n8,1.5\n"
BUILD_OMIM = f"{BUILD} genes=genes.txt prevalence=omim.csv catalogue=omim shortlist=1"


def packet(name, disease, present, absent=(), paper="PMID:999"):
    features = [{"type": {"id": f"HP:{term:07}"}} for term in present]
    features += [{"type": {"id": f"HP:{term:07}"}, "excluded": True} for term in absent]
    return json.dumps(
        {
            "id": name,
            "phenotypicFeatures": features,
            "diseases": [{"term": {"id": disease}}],
            "metaData": {"externalReferences": [{"id": paper}]},
        }
    )
