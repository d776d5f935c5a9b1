import gzip
import io
import re
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from rarediag.cohort.long import Reading, SecondFile, column_names, read_long
from rarediag.cohort.pathways import pathways
from rarediag.cohort.selection import Selection
from rarediag.cohort.wide import read_wide
from rarediag.errors import UserError
from rarediag.files.sheet import Sheet

COLUMNS = {
    "patient": "patient",
    "date": "date",
    "specialist": "specialist",
    "diagnosed": "diagnosed",
    "disease": None,
    "visit": None,
}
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
OF_ROWS = [
    "no_patient",
    "undated_patient",
    "no_date",
    "no_specialist",
    "after_diagnosis",
    "excluded",
    "repeats",
    "uncommon",
    "visits",
]
OF_DIAGNOSES = [
    *(f"{kind}_diagnoses" for kind in ("unmatched", "undated", "later", "unused")),
    "at_first_visit",
    "at_return_visit",
    "off_visit",
]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def listed(cohort):
    names = [cohort.specialists[i].lower() for i in cohort.specialist]
    outcomes = zip(cohort.starts, cohort.length, cohort.diagnosed, cohort.disease, strict=True)
    return sorted((names[s : s + n], bool(done), cohort.diseases[d] if d >= 0 else None) for s, n, done, d in outcomes)


def dated(pattern):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda match: pd.Timestamp(match[0]).strftime(pattern), CLEAN)


def frame():
    types = {"patient": str, "diagnosed": bool}
    return pd.read_csv(io.StringIO(CLEAN), dtype=types, keep_default_na=False, parse_dates=["date"])


def noted(notes, position):
    """With a column of notes, given by row."""
    rows = [line.split(",") for line in CLEAN.splitlines()]
    notes = {1: "note"} | notes
    return "".join(
        ",".join([*row[:position], notes.get(k, "seen"), *row[position:]]) + "\n" for k, row in enumerate(rows, 1)
    )


def clinic(row="{id:04},{day},{specialist}", diagnosis="{id:04},{day}"):
    """Visits and diagnoses of 40 patients, who see a, b and c ten days apart. b diagnoses three in four."""
    visits, diagnoses = ["patient,date,specialist" + ",visit" * ("{visit}" in row)], []
    diagnoses.append("id,on" + ",visit" * ("{visit}" in diagnosis))
    for i in range(40):
        for k, specialist in enumerate("abc"):
            day = pd.Timestamp(2021, 3, 1) + pd.Timedelta(days=i + 10 * k)
            near = {
                name: (day + pd.Timedelta(days=days)).date() for name, days in {"day": 0, "eve": -1, "later": 4}.items()
            }
            fields = {"id": 30 * i, "specialist": specialist, "visit": k + 1, **near}
            visits.append(row.format(**fields))
            if specialist == "b" and i % 4:
                diagnoses.append(diagnosis.format(**fields))
    return {"content": "\n".join(visits) + "\n", "second": "\n".join(diagnoses) + "\n"}


CLINIC = [(["a", "b"], True, None)] * 30 + [(["a", "b", "c"], False, None)] * 10


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", second=None, groups=None, exclude=(), top=None, **keys):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        reading = Reading(**{key: keys.pop(key) for key in Reading._fields if key in keys})
        columns = COLUMNS | keys
        if second:
            (tmp_path / "second.csv").write_text(second)
            second = SecondFile(tmp_path / "second.csv", columns | {"patient": "id", "date": "on"})
        log = read_long(Sheet(tmp_path / name, column_names(columns)), columns, reading, second)
        cohort, flow, *_ = pathways(log, Selection(groups or {}, exclude, top))
        assert flow["rows"] == sum(flow[key] for key in OF_ROWS)
        assert flow["diagnoses"] == sum(flow[key] for key in OF_DIAGNOSES)
        assert flow["patients"] == flow["diagnosed"] + flow["censored"] + flow["undated_patients"]
        read.cohort = cohort
        return listed(cohort), {key: count for key, count in flow.items() if count}

    return read


def test_pathways_and_flow_by_hand(read):
    found, flow = read(CLEAN)
    assert found == PATHWAYS
    rows = {"rows": 9, "no_specialist": 1, "after_diagnosis": 1, "repeats": 1, "visits": 6, "ties": 1}
    diagnoses = {"diagnoses": 2, "at_first_visit": 1, "at_return_visit": 1}
    assert flow == rows | {"patients": 3, "diagnosed": 2, "censored": 1} | diagnoses


def test_a_return_visit_credits_the_first_referral(read):
    read(CLEAN + "7,2021-06-01,neurologist,0,\n")  # with no diagnosis, it changes nothing
    cohort = read.cohort
    credited = [cohort.specialists[i] for i in cohort.specialist[cohort.starts + cohort.credited]]
    assert credited == ["neurologist", "oncologist", "oncologist"]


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
        CLEAN.replace(",0,\n", ",0.00,\\N\n").replace(",,", ",(null),").replace(",1,", ",1.00,"),
        CLEAN.replace(",0,\n", ",.,#N/A\n") + "\x1a",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",1,", ",1.0E+00,").replace("oncologist", "oncologist\0\0", 1),
        CLEAN.replace("007", "1e+05", 1).replace("007", "100000"),
        *(
            noted({3: '"tired, pale, thin,\n\ncold,38,weak,slow,sad, ""low"", sore"', 6: '5" tall'}, k)
            for k in (0, 2, 5)
        ),
        *map(
            dated,
            [
                "%d%m%Y",
                "%-m%d%Y.0",
                "%d%m%Y134500",
                "%d%b%Y:13:45:00",
                "%d-%b-%y 01.45.00.000000 PM",
                "%Y%m%d134500+0100",
            ],
        ),
        *map(dated, ["%Y%m%dT134500Z", "%Y-%m-%d 23:30:00 PST", '"%A, %B %dth, %Y"', "%d. %m. %Y", "%s"]),
        *map(dated, ["%Y-%m-%dT08:00:00+01:00", "%m/%d/%Y 8:30 PM", '"%B %d, %Y"']),
    ],
)
def test_a_log_as_people_save_it(read, content):
    assert read(content) == read(CLEAN)


def test_a_log_in_other_formats(read, tmp_path):
    clean = read(CLEAN)
    assert read(frame().astype({"specialist": "category"}).to_parquet(), "log.parquet") == clean
    assert read(gzip.compress(CLEAN.encode("cp1252")), "log.csv.gz") == clean
    frame().to_parquet(tmp_path / "parts", partition_cols=["diagnosed"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert read(None, "parts") == clean
    with pytest.raises(UserError, match="XES event log; export"):
        read("<log/>", "log.xes")
    for name in "log.csv.gz", "log.xlsx", "log.parquet":
        with pytest.raises(UserError, match="cannot be read"):
            read(gzip.compress(CLEAN.encode())[:-20], name)


def test_a_workbook(read, tmp_path):
    def save(table, copies=1):
        with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
            pd.DataFrame({"about": ["our visits"]}).to_excel(book, sheet_name="Notes")
            for k in range(copies):
                table.to_excel(book, sheet_name=f"Visits {k}", startrow=2, startcol=1, index=False)

    save(frame())
    assert read(None, "log.xlsx") == read(CLEAN)
    save(frame().assign(patient=[1] * 8 + [1234567890123456]))
    with pytest.raises(UserError, match="row 12: this id was rounded"):
        read(None, "log.xlsx")
    save(frame(), copies=2)
    with pytest.raises(UserError, match="either of the worksheets 'Visits 0' and 'Visits 1'"):
        read(None, "log.xlsx")


@pytest.mark.parametrize(
    ("stored", "written"),
    [
        (lambda i: pa.array([1e12 + i]), lambda i: 10**12 + i),
        (lambda i: pa.array([Decimal(i)], pa.decimal128(20, 10)), str),
        (lambda i: pa.array([UUID(int=i).bytes], pa.uuid()), lambda i: UUID(int=i)),
        (lambda i: pa.array([b"P%d" % i]), "P{}".format),
        (lambda i: pa.array([b"\xff" + i.to_bytes(2)]), "ff{:04x}".format),
    ],
)
def test_parquet_ids_match_a_csv_files_and_days_stay_local(read, tmp_path, stored, written):
    files = clinic()
    visits, diagnoses = (pd.read_csv(io.StringIO(text)) for text in files.values())
    evenings = (pd.to_datetime(visits["date"]) + pd.Timedelta(hours=20)).dt.tz_localize("America/Los_Angeles")
    ids = pa.concat_arrays([stored(i) for i in visits["patient"].tolist()])
    table = pa.table({"patient": ids, "date": evenings, "specialist": visits["specialist"]})
    pa.parquet.write_table(table, tmp_path / "log.parquet")
    second = diagnoses.assign(id=[written(i) for i in diagnoses["id"].tolist()]).to_csv(index=False)
    assert read(None, "log.parquet", second)[0] == CLINIC


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("filler", ["seen again ", "déjà revu. "])
def test_the_encoding_of_a_file_longer_than_its_sample(read, encoding, filler):
    for shift in "", "x":
        padding = f"7,2021-01-06,neurologist,0,,{shift}{filler * 10_000}\n" * 12
        header, rows = noted({}, 5).split("\n", 1)
        assert read(f"{header}\n{padding}{rows}".encode(encoding))[0] == PATHWAYS


@pytest.mark.parametrize("position", [0, 2, 5])
@pytest.mark.parametrize("closing", [{}, {5: 'about 5"'}, {8: '"ditto'}, {8: '"quoted, rightly"'}])
def test_a_stray_quote_in_any_column(read, position, closing):
    with pytest.raises(UserError, match=r"row 4: (a quote|\d fields)"):
        read(noted({4: '"tired all day'} | closing, position))


def test_a_stray_quote_among_padded_cells_or_in_a_long_file(read):
    with pytest.raises(UserError, match="row 4: a quote"):
        read(noted({4: '"tired all day'}, 5).replace(",", ", ").replace(' "', '"'))
    with pytest.raises(UserError, match="row 4: a quote"):
        read(noted({4: '"tired all day'}, 5) + f"7,2021-01-06,neurologist,0,,{'x' * 1000}\n" * 7000)


@pytest.mark.parametrize(
    ("pattern", "dates"),
    [
        ("%d/%m/%y", "dayfirst"),
        ("%y-%m-%d", "yearfirst"),
        ("%d%m%y", "dayfirst"),
        ("%-d%m%y", "%d%m%y"),
        ("day %j of %Y", "day %j of %Y"),
        ("%Y-%d-%m", "%Y-%d-%m"),
        ("09:30-0800 %d|%m|%Y", "%H:%M-0800 %d|%m|%Y"),
        ("%d|%m|%Y 23:30:00-0800", "%d|%m|%Y %H:%M:%S%z"),
    ],
)
def test_dates_that_need_a_word_or_a_pattern(read, pattern, dates):
    assert read(dated(pattern), dates=dates) == read(CLEAN)
    with pytest.raises(UserError, match=r"row \d+: .*(dates=|one format)"):
        read(dated(pattern))


def test_month_and_year_are_no_decimal(read):
    assert read(HEADER + "1,02.2022,b,1,\n1,11.2021,a,0,\n")[0] == [(["a", "b"], True, None)]


def test_times_of_day_order_the_visits(read):
    clocks = {"e": "1:05 PM", "b": "9:00 AM", "d": "12:30:01 PM", "a": "12:10 AM", "c": "12:30 PM"}
    rows = "".join(f"1,1/31/2021 {clock},{name},{int(name == 'e')},\n" for name, clock in clocks.items())
    found, flow = read(HEADER + rows)
    assert (found, flow.get("ties")) == ([(list("abcde"), True, None)], None)


@pytest.mark.parametrize(
    ("pattern", "placeholder"),
    [
        *(
            ("%Y-%m-%d", day)
            for day in ["9999-12-31", "1900-01-01", "0001-01-01", "1970-01-01", "2099-12-31", "0000-00-00"]
        ),
        ("%m/%d/%Y", "12/30/1899"),
        ("%Y%m%d", "99999999"),
        ("%j", "9999"),
    ],
)
def test_a_placeholder_is_no_date(read, pattern, placeholder):
    found, flow = read(dated(pattern) + f"7,{placeholder},dentist,0,\n")
    assert (found, flow["no_date"]) == (PATHWAYS, 1)


def test_an_old_date_or_a_new_years_day_is_a_date(read):
    found, _ = read(CLEAN + "7,1975-06-01,dentist,0,\n7,2019-01-01,optician,0,\n")
    assert (["dentist", "optician", "neurologist", "oncologist"], False, None) in found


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
        (HEADER, "no row under its header"),
        (CLEAN.replace("2021-04-01", "01/04/2021"), "row 5: .* one format, that of '2021-01-13'"),
        (CLEAN.replace("\n7,2021-05", "\n \n7,2021-15"), "row 9: cannot read"),
        (dated("%j").replace(",121,", ',"1,121",'), "row 8: 1,121 may be thousands"),
        (CLEAN.replace("oncologist,1", "oncologist,#REF!"), "row 6: columns.diagnosed"),
        (CLEAN.replace("007", "1.85007e+06"), "row 6: this id was rounded"),
        (CLEAN.replace("007", "1.85007E+12"), "row 6: this id was rounded"),
        (HEADER + "".join(f"12345678901007{k}000,1,a,1,\n" for k in range(6)), "after an id's 15th"),
        (CLEAN + ROWS[0] * 6, "row 2: this id stands on 10 rows"),
        (CLEAN.replace("diagnosed", "outcome"), "columns.diagnosed=, or give a file of diagnoses with diagnoses="),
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


@pytest.mark.parametrize(
    "files",
    [
        clinic(),
        clinic(row="{id:04},{day}T16:30:00-08:00,{specialist}"),
        clinic(row="{id:04},{day} 10:00,{specialist}", diagnosis="{id:04},{day} 09:15"),
        clinic(row="{id},{day},{specialist}", diagnosis="{id}.0,{day}"),
    ],
)
def test_a_diagnosis_finds_the_visit_of_its_day(read, files):
    found, flow = read(**files)
    assert (found, flow["at_first_visit"]) == (CLINIC, 30)


def test_of_two_visits_on_its_day_a_diagnosis_takes_the_last_up_to_it(read):
    visits = "patient,date,specialist\n1,2021-01-13 09:00,a\n1,2021-01-13 11:00,b\n1,2021-01-13 15:00,c\n"
    for clock, seen in {"": "abc", " 12:00": "ab", " 11:00": "ab", " 08:00": "a"}.items():
        assert read(visits, second=f"id,on\n1,2021-01-13{clock}\n")[0] == [(list(seen), True, None)]


def test_a_visits_id_outranks_the_date(read):
    files = clinic("{id},{day},{specialist},{visit}", "{id},{eve},{visit}")
    assert read(**files, visit="visit")[0] == CLINIC
    files["second"] = files["second"].replace("30,2021-03-11,2", "30,2021-03-12,")  # by its date, then
    assert read(**files, visit="visit")[0] == CLINIC
    same_day = "patient,date,specialist,visit\n1,5,a,x\n1,5,b,y\n2,5,a,x\n2,5,b,y\n"
    found, _ = read(same_day, second="id,visit\n1,x\n2,y\n", visit="visit")
    assert found == [(["a", "b"], True, None), (["b", "a"], True, None)]


def test_a_visit_of_several_rows_ends_with_its_last_and_the_date_is_not_consulted(read):
    stay = "patient,date,specialist,visit\n1,1,a,x\n1,2,b,y\n1,3,c,y\n1,4,d,z\n"
    assert read(stay, second="id,on,visit\n1,4,y\n", visit="visit")[0] == [(["a", "b", "c"], True, None)]


def test_another_patients_visit_is_not_the_diagnosing_one(read):
    visits = "patient,date,specialist\n" + "".join(f"{k},{k},a\n" for k in range(5))
    with pytest.raises(UserError, match="4 of 4 diagnoses fall on no visit"):
        read(visits, second="id,on\n0,1\n1,2\n2,3\n3,4\n")


def test_the_visits_may_name_the_diseases_of_a_second_file(read):
    found, _ = read(CLEAN, second="id,on\n007,2021-01-05\nNA,2021-03-02\n")
    assert {disease for *_, disease in found} == {"Pompe", "Fabry", None}


def altered(files, key, old, new, count=-1):
    return files | {key: re.sub(old, new, files[key], count=max(count, 0))}


@pytest.mark.parametrize(
    ("files", "doubt", "message"),
    [
        (
            clinic(diagnosis="{id:04},{eve}"),
            "off_visit",
            "row 2: 30 of 30 diagnoses are dated just before.*columns.visit=",
        ),
        (clinic(diagnosis="{id:04},{later}"), "off_visit", "30 of 30 diagnoses fall on no visit"),
        (altered(clinic(), "second", "2021-..-..", "2023-06-30", 11), "off_visit", "11 of 30 diagnoses share one date"),
        (clinic(diagnosis="{id},{day}"), "similar_ids", "25 of 30 patient ids match the log's only if leading zeros"),
        (altered(clinic(), "content", r"\n0(...,.*,c)", r"\n\1"), "similar_ids", "68 ids differ from another only in"),
        (altered(clinic(), "second", r"\n0", r"\nP", 16), "unmatched", "16 of 30 patient ids are not in the log"),
        (
            altered(clinic(), "content", r"\n....(,.*,a)", r"\nNULL\1", 12),
            "incomplete",
            "row 2: 12 of 120 .* no patient id",
        ),
        (altered(clinic(), "content", r"2021-..-..,a", "1900-01-01,a"), "incomplete", "40 of 120 rows have no date"),
        (clinic("{id},2024-01-31,{specialist}", "{id},2024-01-31"), "one_date", "no patient has visits on two dates"),
        (altered(clinic(), "content", ",c", ",NA"), "incomplete", "row 4: 40 of 120 rows have no specialist"),
    ],
)
def test_a_doubt_stops_the_fit_until_it_is_accepted(read, files, doubt, message):
    with pytest.raises(UserError, match=rf"{message}.*accept=\[{doubt}\]"):
        read(**files)
    assert read(**files, accept=[doubt])[1]["rows"] == 120


def test_a_third_of_diagnoses_a_day_early_is_a_doubt_too(read):
    early, right = (clinic(diagnosis=form)["second"].splitlines() for form in ("{id:04},{eve}", "{id:04},{day}"))
    with pytest.raises(UserError, match="10 of 30 diagnoses are dated just before"):
        read(clinic()["content"], second="\n".join(early[:11] + right[11:]))


def test_later_diagnoses_raise_no_doubt(read):
    files = clinic()
    later = clinic(diagnosis="{id:04},{later}")["second"].partition("\n")[2]
    found, flow = read(files["content"], second=files["second"] + 2 * later)
    assert (found, flow["later_diagnoses"]) == (CLINIC, 60)


def test_a_diagnosis_between_visits_counts_for_the_last_before(read):
    found, flow = read(**clinic(diagnosis="{id:04},{later}"), accept=["off_visit"])
    assert (found, flow["off_visit"]) == (CLINIC, 30)


@pytest.mark.parametrize(("cell", "problem"), [("", "no date"), ("9999-12-31", "the placeholder '9999-12-31'")])
def test_only_the_user_knows_what_an_undated_diagnosis_means(read, cell, problem):
    files = clinic()
    files["second"] += f"0000,{cell}\n0120,{cell}\n"
    with pytest.raises(UserError, match=f"row 32: this diagnosis has {problem}.*2 in all.*undated=ignore"):
        read(**files)
    found, flow = read(**files, undated="ignore")
    assert (found, flow["undated_diagnoses"]) == (CLINIC, 2)
    found, flow = read(**files, undated="drop")
    assert (found, flow["undated_patient"], flow["censored"]) == (CLINIC[:-2], 6, 8)


def test_groups_from_a_whole_code_list(read):
    assert read(CLEAN, groups={"oncologist": ["oncologist", "haematologist"], "eyes": ["130"]})[0] == PATHWAYS
    for names in ["oncologist", "nuerologist"], ["130"]:
        with pytest.raises(UserError, match="groups: unknown specialist"):
            read(CLEAN, groups={"clinic": names})


def test_an_id_of_two_columns(read):
    content = "site,n,date,specialist,diagnosed\n1,23,1,a,0\n12,3,1,b,1\n1,23,2,b,0\n"
    assert read(content + "1,NULL,1,c,0\n", patient=["site", "n"])[0] == [
        (["a", "b"], False, None),
        (["b"], True, None),
    ]


def test_grouping_excluding_and_keeping_the_commonest(read):
    grouped = read(CLEAN, groups={"Clinic": ["Neurologist", "médecin"]}, exclude=["oncologist"])[0]
    assert sorted(grouped, key=str) == sorted(((["clinic"], *rest) for _, *rest in PATHWAYS), key=str)
    found, flow = read(CLEAN + "8,2021-01-01,dentist,0,\n", top=3)
    assert (found, flow["uncommon"], flow["without_visits"], flow["patients"]) == (PATHWAYS, 1, 1, 4)


def test_the_thesiss_table(tmp_path):
    header = ",Doctor1,Diagnosed1,Doctor2,Diagnosed2,Doctor3,Diagnosed3\n"
    rows = '0,b,0,"a,b",0.0,0.0,1.0\n1,c,1,NaN,NaN,NaN,NaN\n2,a,0,"C, a",0,,\n'
    (path := tmp_path / "table.csv").write_text(header + rows)
    cohort, *_ = pathways(read_wide(Sheet(path, []), None), Selection({}, [], None))
    assert listed(cohort) == [(["a", "c"], False, None), (["b", "a", "c"], True, None), (["c"], True, None)]
    path.write_text(header + rows.replace('"a,b"', '"a,c"'))
    with pytest.raises(UserError, match="row 2: Doctor2 must list 2"):
        read_wide(Sheet(path, []), None)
