"""Assembles a checkpoint as docs/checkpoints.md describes, and compares it with its export.

Usage: assemble.py CHECKPOINT WEIGHTS. Prints each parameter, and the first value of each state slot.
"""
import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

folder, exported = Path(sys.argv[1]), load_file(sys.argv[2])
manifest = json.loads((folder / "manifest.json").read_text())
files = [(file["pieces"], load_file(folder / file["name"])) for file in manifest["files"]]


def assemble(parameter, kind):
    whole = np.full(parameter["shape"], np.nan)
    for pieces, tensors in files:
        for piece in pieces:
            if piece["parameter"] == parameter["name"]:
                box = tuple(slice(at, at + n) for at, n in zip(piece["offsets"], piece["sizes"]))
                where = ",".join(f"{side.start}:{side.stop}" for side in box)
                stored = tensors[f"{kind}/{parameter['name']}[{where}]"]
                whole[box] = stored.T if parameter["order"] == "f" else stored
    return whole


for parameter in manifest["parameters"]:
    values = assemble(parameter, "values")
    assert np.array_equal(values, exported[parameter["name"]]), parameter["name"]
    state = [assemble(parameter, f"state{slot}") for slot in range(parameter["stateSlots"])]
    print(parameter["name"], values.squeeze().astype(int).tolist(), *(int(s.flat[0]) for s in state))
