"""The state of a training run after its last whole epoch."""

import json
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from stokestui.files import replacing
from stokestui.networks.description import History, write_history


def save_state(folder: Path, tensors: dict[str, torch.Tensor], history: History) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "state.safetensors") as partial:
        partial.write_bytes(save(tensors, {"history": json.dumps(history)}))
    write_history(folder, history)  # for whoever is watching


def restore_state(folder: Path, tensors: dict[str, torch.Tensor]) -> History:
    """Fill the tensors in place, if there is a sound state to resume, and return its history."""
    with suppress(OSError, SafetensorError), safe_open(folder / "state.safetensors", "pt") as file:
        stored = {name: file.get_tensor(name) for name in tensors}
        for name, tensor in tensors.items():
            tensor.copy_(stored[name])
        return list(json.loads(file.metadata()["history"]))
    return []
