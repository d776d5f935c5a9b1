import io
import re

import pandas as pd
import pytest

from rarediag.cohort.log import SecondFile, column_names, read_long
from rarediag.cohort.pathways import Selection, pathways
from rarediag.cohort.wide import read_wide
from rarediag.errors import UserError
from rarediag.files.sheet import Sheet

COLUMNS = {"patient": "patient", "date": "date", "specialist": "specialist", "diagnosed": "diagnosed", "disease": None}
CLEAN = """\
patient,date,specialist,diagnosed,disease
NA,2021-01-13,neurologist,0,
NA,2021-02-03,médecin,0,
NA,2021-03-02,neurologist,1,Fabry
NA,2021-04-01,oncologist,0,
007,2021-01-05,oncologist,1,Pompe
007,2021-01-05,médecin,0,
7,2021-05-01,oncologist,0,
7,2021-01-06,neurologist,0,
7,2021-01-07,,0,
"""
PATHWAYS = [
    (["médecin", "oncologist"], True, "Pompe"),
    (["neurologist", "médecin"], True, "Fabry"),
    (["neurologist", "oncologist"], False, None),
]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def listed(cohort):
    names = [cohort.specialists[i].lower() for i in cohort.specialist]
    outcomes = zip(cohort.starts, cohort.length, cohort.diagnosed, cohort.disease, strict=True)
    return sorted((names[s : s + n], bool(done), cohort.diseases[d] if d >= 0 else None) for s, n, done, d in outcomes)


def dated(pattern):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda match: pd.Timestamp(match[0]).strftime(pattern), CLEAN)


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", dates=None, second=None, groups=None, exclude=(), top=None, **columns):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        columns = COLUMNS | columns
        if second:
            (tmp_path / "second.csv").write_text(second)
            second = SecondFile(tmp_path / "second.csv", {"patient": "id", "date": "on", "disease": None})
        log = read_long(Sheet(tmp_path / name, column_names(columns)), columns, dates, second)
        cohort, flow = pathways(log, Selection(groups or {}, exclude, top))
        return listed(cohort), {key: count for key, count in flow.items() if count}

    return read


def test_pathways_and_flow_by_hand(read):
    found, flow = read(CLEAN)
    assert found == PATHWAYS
    rows = {"rows": 9, "no_specialist": 1, "after_diagnosis": 1, "repeats": 1, "visits": 6, "ties": 1}
    assert flow == rows | {"patients": 3, "diagnosed": 2, "censored": 1}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        "Visits, 2021\n\n" + HEADER.upper() + "\n,,,,\n  \n".join(ROWS),
        "sep=;\n" + CLEAN.replace(",", " ; "),
        HEADER + "".join(reversed(ROWS)),
        CLEAN.replace("neurologist", "NEUROLOGIST", 1).replace(",1,", ",Yes,").replace(",0,", ",no,"),
        CLEAN.replace(",0,\n", ",,NA\n"),
        *map(dated, ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y 08:30", "%d %b %Y", "%Y%m%d", "%Y/%m/%d", "%j"]),
        *map(dated, ["%Y-%m-%dT08:00:00+01:00", "%m/%d/%Y 8:30 PM", '"%B %d, %Y"']),
    ],
)
def test_a_log_as_people_save_it(read, content):
    assert read(content) == read(CLEAN)


def test_parquet(read):
    frame = pd.read_csv(
        io.StringIO(CLEAN), dtype={"patient": str, "diagnosed": bool}, keep_default_na=False, parse_dates=["date"]
    )
    assert read(frame.astype({"specialist": "category"}).to_parquet(), "log.parquet") == read(CLEAN)


def test_dates_that_could_be_either_way(read):
    either = dated("%d/%m/%Y").replace("13/01", "12/01")
    with pytest.raises(UserError, match=r"row 2: '12/01/2021' could be day first .* dates=dayfirst"):
        read(either)
    assert read(either, dates="dayfirst")[0] == PATHWAYS != read(either, dates="monthfirst")[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2021-04-01", "2021-14-01"), "row 5: cannot read '2021-14-01' as a date"),
        (dated("%d/%m/%Y").replace("01/04", "04/25"), "row 5: cannot read '04/25/2021'"),
        ("title\n\n" + CLEAN.replace("oncologist,1", "oncologist,maybe"), "row 8: columns.diagnosed"),
        (CLEAN.replace("2021-03-02", ""), "row 4: this diagnosis has no date"),
        (
            "title\n" + CLEAN.replace("7,2021-01-06,neuro", "\n7,2021-01-06,a,neuro"),
            "row 11: 6 fields where the header has 5",
        ),
        (CLEAN.replace("specialist", "specialty"), "did you mean 'specialty'.*columns.specialist="),
        (CLEAN.replace("disease", "Date"), "two columns named 'date'"),
        ("".join(ROWS), "found no header"),
        (CLEAN.replace(",0,", ",1,"), "does not say when they were diagnosed"),
        (CLEAN.replace(",1,", ",0,"), "no patient has both"),
        (HEADER, "no patient has both"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named_and_no_id_with_it(read, content, message):
    with pytest.raises(UserError, match=message) as refusal:
        read(content)
    assert "007" not in str(refusal.value).partition("log.csv")[2]


def test_diagnoses_in_a_second_file_take_in_their_whole_day(read):
    second = (
        "id;on;disease\n007;2021-01-05;Pompe\nNA;2021-03-02;Fabry\nNA;2022-01-01;Other\nstranger;2021-01-01;Fabry\n"
    )
    visits = dated("%Y-%m-%d 10:00").replace("10:00,médecin", "09:00,médecin").replace("diagnosed,disease", "a,b")
    found, flow = read(visits, second=second + ";;\n;2021-01-01;Fabry\n")
    assert (found, flow["unmatched_diagnoses"]) == (PATHWAYS, 2)


def test_an_id_of_two_columns(read):
    content = "site,n,date,specialist,diagnosed\n1,23,1,a,0\n12,3,1,b,1\n1,23,2,b,0\n"
    assert read(content, patient=["site", "n"])[0] == [(["a", "b"], False, None), (["b"], True, None)]


def test_grouping_excluding_and_keeping_the_commonest(read):
    grouped = read(CLEAN, groups={"Clinic": ["Neurologist", "médecin"]}, exclude=["oncologist"])[0]
    assert sorted(grouped, key=str) == sorted(((["clinic"], *rest) for _, *rest in PATHWAYS), key=str)
    found, flow = read(CLEAN + "8,2021-01-01,dentist,0,\n", top=3)
    assert (found, flow["uncommon"], flow["without_visits"], flow["patients"]) == (PATHWAYS, 1, 1, 4)


def test_the_thesiss_table(tmp_path):
    header = ",Doctor1,Diagnosed1,Doctor2,Diagnosed2,Doctor3,Diagnosed3\n"
    rows = '0,b,0,"a,b",0.0,0.0,1.0\n1,c,1,NaN,NaN,NaN,NaN\n2,a,0,"C, a",0,,\n'
    (path := tmp_path / "table.csv").write_text(header + rows)
    cohort, _ = pathways(read_wide(Sheet(path, []), None), Selection({}, [], None))
    assert listed(cohort) == [(["a", "c"], False, None), (["b", "a", "c"], True, None), (["c"], True, None)]
    path.write_text(header + rows.replace('"a,b"', '"a,c"'))
    with pytest.raises(UserError, match="row 2: Doctor2 must list 2"):
        read_wide(Sheet(path, []), None)
