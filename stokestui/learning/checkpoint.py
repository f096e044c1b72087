"""The state of a training run after its last whole epoch."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from stokestui.base.files import replacing
from stokestui.learning.history import History, write_history


def save_state(
    folder: Path, tensors: dict[str, torch.Tensor], history: History, label: str
) -> None:
    with replacing(folder / "state.safetensors") as partial:
        text = json.dumps(history)
        partial.write_bytes(
            save(tensors, {"history": text, "checksum": _checksum(tensors, label + text)})
        )
    write_history(folder, history)  # for whoever is watching


def restore_state(folder: Path, tensors: dict[str, torch.Tensor], label: str) -> History:
    """Fill the tensors in place, if a sound state has that label, and return its history."""
    # Here and not at each save, which would bring back the old path of a moved workspace.
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(OSError, SafetensorError), safe_open(folder / "state.safetensors", "pt") as file:
        stored = {name: file.get_tensor(name) for name in tensors}
        notes = file.metadata() or {}
        if notes.get("checksum") == _checksum(stored, label + notes.get("history", "")):
            for name, tensor in tensors.items():
                tensor.copy_(stored[name])
            return list(json.loads(notes["history"]))
    return []


def _checksum(tensors: dict[str, torch.Tensor], text: str) -> str:
    """safetensors checks only its header."""
    checksum = zlib.crc32(text.encode())
    for tensor in tensors.values():
        checksum = zlib.crc32(
            tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data, checksum
        )
    return str(checksum)
