"""A scenario of real diseases as plain data and arrays, for `files.arrays`."""

from typing import Any

from scipy import sparse

from rarediag.model.phenotypes.reporting import Reporting
from rarediag.model.phenotypes.scenario import Diseases, PhenotypeScenario
from rarediag.model.phenotypes.terms import Terms


def record_of(scenario: PhenotypeScenario) -> dict[str, Any]:
    terms = scenario.terms
    return {
        "specialists": scenario.specialists,
        "finders": scenario.finders,
        "catalogue": scenario.catalogue._asdict(),
        "terms": {
            "version": terms.version,
            "ids": terms.ids,
            "names": terms.names,
            "aliases": list(terms.aliases.items()),
            "obsolete": list(terms.obsolete.items()),
            "others": terms.others,
            "lineage": _plain(terms.lineage),
        },
        "frequencies": _plain(scenario.reporting.frequencies),
        "sources": _plain(scenario.reporting.sources),
        "presenting": scenario.presenting,
        "shortlist": scenario.shortlist,
        "notes": scenario.notes,
    }


def scenario_from(record: dict[str, Any]) -> PhenotypeScenario:
    stored = record["terms"]
    lookups = {key: dict(stored[key]) for key in ("aliases", "obsolete")}
    terms = Terms(**stored | lookups | {"lineage": _table(stored["lineage"])})
    return PhenotypeScenario(
        record["specialists"],
        record["finders"],
        Diseases(**record["catalogue"]),
        Reporting(terms, _table(record["frequencies"]), _table(record["sources"])),
        record["presenting"],
        record["shortlist"],
        record["notes"],
    )


def _plain(table: sparse.csr_array) -> dict[str, Any]:
    columns, starts = table.indices.astype("int32"), table.indptr.astype("int32")
    return {"values": table.data, "columns": columns, "starts": starts, "shape": list(map(int, table.shape))}


def _table(plain: dict[str, Any]) -> sparse.csr_array:
    table = sparse.csr_array((plain["values"], plain["columns"], plain["starts"]), shape=plain["shape"])
    table.check_format()  # compiled code trusts its indices
    return table
