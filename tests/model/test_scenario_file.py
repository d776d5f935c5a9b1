import numpy as np
import pytest

from rarediag.errors import UserError
from rarediag.model import Disease, Rule, RuleScenario, load_scenario
from rarediag.model.scenario_file import scenario_text
from tests import truth

CLINIC = """\
specialists: [médecin, oncologist, radiologist]
costs: {radiologist: 2.5}
diseases:
  - name: one
    prevalence: 3
    rules:
      - {seen: [oncologist], chance: 0.6}
      - seen: [médecin, radiologist]
        chance: 0.9
  - name: two
    prevalence: 1
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "clinic.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_scenario(tmp_path / "clinic.yaml")

    return load


def test_a_file_is_read_as_written(load):
    scenario = load(CLINIC)
    assert scenario.specialists == ("médecin", "oncologist", "radiologist")
    assert scenario.costs.tolist() == [1, 1, 2.5]
    assert scenario.prevalence.tolist() == [0.75, 0.25]
    assert scenario.entries[0].rules == (Rule(0b010, 0.6), Rule(0b101, 0.9))
    assert scenario.draw == "per_visit"


@pytest.mark.parametrize(
    "content",
    [
        CLINIC.encode("utf-8-sig"),
        CLINIC.encode("utf-16"),
        CLINIC.replace("\n", "\r\n"),
        "# My clinic\n\n" + CLINIC.replace("diseases:", "\nDiseases:\n"),
        CLINIC.replace("seen: [oncologist]", "Seen: [ ONCOLOGIST ]"),
        CLINIC.replace("0.6", "60%").replace("0.9", "0,9"),
        CLINIC.replace("seen: [médecin", "seen: [me\u0301decin"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_scenario(load, content):
    assert scenario_text(load(content)) == scenario_text(load(CLINIC))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.6", "80", "line 7: a chance must be between 0 and 1, not 80; for 80% write 0.8"),
        ("0.6", ".nan", "line 7: a chance must be a finite number"),
        ("0.6", "0,6", "line 7: a comma splits this number"),
        ("2.5", "-1", "line 2: a cost must be positive"),
        ("prevalence: 3", "prevalence: 1,000", "ambiguous"),
        ("[oncologist]", "[oncolgist]", "did you mean 'oncologist'"),
        ("prevalence: 3", "prevalance: 3", "did you mean 'prevalence'"),
        ("name: two", "name: one", "two diseases are named 'one'"),
        ("[médecin, onc", "[Oncologist, onc", "listed twice"),
        ("costs:", "format: 3\ncosts:", "upgrade"),
        ("    prevalence: 3", "\tprevalence: 3", "line 5: not valid YAML: .* tab"),
        ("costs:", "draw: twice\ncosts:", "unknown draw"),
        ("{radiologist: 2.5}", "{radiologist: 2.5", "not valid YAML"),
        (
            "[médecin, onc",
            "[" + "".join(f"s{i}, " for i in range(61)) + "onc",
            "1 to 62 specialists, and this one has 63",
        ),
    ],
)
def test_a_fault_is_named_with_its_line(load, old, new, message):
    with pytest.raises(UserError, match=message):
        load(CLINIC.replace(old, new))


def test_too_many_diseases(load):
    with pytest.raises(UserError, match="1 to 20,000 diseases"):
        load("specialists: [a]\ndiseases:\n" + "".join(f"- {{name: d{i}, prevalence: 1}}\n" for i in range(20_001)))


def test_nothing_in_a_file_is_run_or_interpolated(load, tmp_path):
    tagged = f"!!python/object/apply:os.mkdir ['{tmp_path}/made']"
    with pytest.raises(UserError):
        load(CLINIC.replace("name: two", f"name: {tagged}"))
    assert not (tmp_path / "made").exists()
    assert load(CLINIC.replace("two", "${oc.env:HOME}").replace(": one", ": 007")).diseases == ("007", "${oc.env:HOME}")


@pytest.mark.parametrize("seed", range(10))
def test_a_written_scenario_reads_back(load, seed):
    scenario = truth.awkward_scenario(seed)
    again = load(scenario_text(scenario))
    assert (again.entries, again.draw) == (scenario.entries, scenario.draw)
    np.testing.assert_array_equal(again.costs, scenario.costs)


def test_awkward_names_read_back(load):
    names = ['a "b", c', "no", "x: #y", "🙂 \\n", "null"]
    again = load(scenario_text(RuleScenario(names, [1e-7] * 5, [Disease("[d]", 1e22, (Rule(0b11111, 1e-9),))])))
    assert (list(again.specialists), again.entries[0].rules) == (names, (Rule(0b11111, 1e-9),))
