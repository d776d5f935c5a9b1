"""Nested plain data with arrays in it, as one safetensors file. Reading it runs no code."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rarediag.errors import DamagedFile
from rarediag.files import store
from rarediag.files.versions import FORMAT, migrated


def write_arrays(path: Path, record: dict[str, Any]) -> None:
    store.write(path, encode_arrays(record))


def encode_arrays(record: dict[str, Any]) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: set_aside(item, f"{name}/{key}".lstrip("/")) for key, item in value.items()}
        if isinstance(value, np.ndarray):
            arrays[name] = np.asarray(value, order="C")
            return {"array": name}
        return value.item() if isinstance(value, np.generic) else value

    text = json.dumps(set_aside({"format": FORMAT, **record}, ""))
    # One metadata key: safetensors writes several in an order that changes from run to run.
    return save(arrays, {"rarediag": f"{_checksum(text, arrays)}{text}"})


def read_arrays(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            header = (file.metadata() or {}).get("rarediag", "")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no mapping)
    except (SafetensorError, TypeError):
        raise DamagedFile(path) from None
    checksum, text = header[:8], header[8:]
    if checksum != _checksum(text, arrays):
        raise DamagedFile(path)
    record = json.loads(text, object_hook=lambda node: arrays[node["array"]] if list(node) == ["array"] else node)
    return migrated(record, path)


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(array.tobytes(), zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total))
    return f"{total:08x}"
