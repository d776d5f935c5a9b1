"""The map from specialties to the signs that they look at."""

from importlib.resources import files
from pathlib import Path

from yaml import MappingNode, Node

from rarediag.errors import UserError
from rarediag.knowledge.ontology import Ontology
from rarediag.model.sets import MAX_SPECIALISTS
from rarediag.model.yaml_fields import compose, fields, items, pairs, refuse, text
from rarediag.names import name_key

SHIPPED_MAP = Path(str(files("rarediag.conf"))) / "specialties.yaml"


def read_specialties(path: Path, ontology: Ontology) -> dict[str, set[str]]:
    def below(node: Node) -> set[str]:
        term = text(node, "an HPO term")
        try:
            return ontology.below(ontology.find(term))
        except UserError as error:
            refuse(node, str(error))

    def signs(node: Node) -> set[str]:
        if not isinstance(node, MappingNode):
            return below(node)
        entry = fields(node, "an entry", ["under"], ["unless"])
        return below(entry["under"]) - (below(entry["unless"]) if "unless" in entry else set())

    specialties: dict[str, set[str]] = {}
    try:
        for key, entries in pairs(root := compose(path.read_bytes()), "the map"):
            if name_key(name := text(key, "a specialty")) in map(name_key, specialties):
                refuse(key, f"{name!r} is listed twice")
            specialties[name] = set().union(*map(signs, items(entries, "a specialty's terms")))
        if not 1 <= len(specialties) <= MAX_SPECIALISTS:
            refuse(root, f"the map must list 1 to {MAX_SPECIALISTS} specialties")
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return specialties
