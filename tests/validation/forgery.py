"""Changing one claimed value at a time, and repairing every hash to match, as a careful forger would."""

import hashlib
import json
import re
from contextlib import contextmanager
from functools import partial

import numpy as np

NOT_RESULTS = re.compile(r"environment|sha256|(.*_)?seconds")


def changed(value):
    if isinstance(value, bool | np.bool_):
        return not value
    if isinstance(value, int | np.integer):
        return value + 1
    if isinstance(value, str):
        return value + "x"
    return value + 0.01 * max(abs(value), 1e-9) if value and np.isfinite(value) else 0.01


def places(value, rng, path=()):
    """The path of every leaf; of a list of numbers, or a long one, only that of a random entry."""
    if isinstance(value, dict):
        for key in (key for key in value if not NOT_RESULTS.fullmatch(key)):
            yield from places(value[key], rng, (*path, key))
    elif isinstance(value, list) and value:
        records = isinstance(value[0], dict) and len(value) <= 4
        for index in range(len(value)) if records else [rng.randrange(len(value))]:
            yield from places(value[index], rng, (*path, index))
    else:
        yield path


def edit_json(file, path, change=changed):
    document = holder = json.loads(file.read_bytes())
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = [1.0] if holder[path[-1]] == [] else change(holder[path[-1]])
    file.write_text(json.dumps(document))


def edit_entry(array, rng):
    place = np.unravel_index(rng.randrange(array.size), array.shape)
    array[place] = changed(array[place])


def edit_numpy(file, key, rng):
    content = np.load(file) if key is None else dict(np.load(file))
    edit_entry(content if key is None else content[key], rng)
    np.save(file, content) if key is None else np.savez(file, **content)


def edit_fits(file, index, rng):
    from astropy.io import fits

    with fits.open(file, mode="update") as units:
        data = units[index].data
        columns = [data[name] for name in data.dtype.names] if data.dtype.names else [data]
        edit_entry(rng.choice([column for column in columns if column.dtype.kind in "fi"]), rng)


def edit_text(file, match):
    text, number = file.read_text(), json.loads(match[0])
    file.write_text(f"{text[: match.start()]}{changed(changed(number))}{text[match.end() :]}")


def edit_picture(file):
    from PIL import Image, ImageOps, PngImagePlugin

    with Image.open(file) as picture:
        tags, flipped = PngImagePlugin.PngInfo(), ImageOps.mirror(picture)
        tags.add_text("Software", picture.info.get("Software", ""))
    flipped.save(file, pnginfo=tags)


def edit_netcdf(file, change=0.5):
    import h5py

    with h5py.File(file, "r+") as content:
        content["posterior/mass"][0, 0] += change


def edits(file, rng):
    """(Where, how) for each kind of claim in a file."""
    if file.suffix == ".json":
        document = json.loads(file.read_bytes())
        claims = (
            {key: document[key] for key in ("result", "warnings")}
            if file.name == "receipt.json"
            else document
        )
        return [(".".join(map(str, path)), partial(edit_json, file, path)) for path in places(claims, rng)]
    if file.suffix in (".npy", ".npz"):
        keys = [None] if file.suffix == ".npy" else [k for k, array in np.load(file).items() if array.size]
        return [(key, partial(edit_numpy, file, key, rng)) for key in keys]
    if file.suffix == ".fits":
        from astropy.io import fits

        with fits.open(file) as units:
            return [(i, partial(edit_fits, file, i, rng)) for i, unit in enumerate(units) if unit.size]
    if file.suffix == ".nc":
        return [("draw", partial(edit_netcdf, file))]
    if file.suffix == ".png":
        return [("pixels", partial(edit_picture, file))]
    numbers = list(re.finditer(r"(?<![\w.])(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?(?![\w.])", file.read_text()))
    return [
        (match[0], partial(edit_text, file, match)) for match in rng.sample(numbers, min(len(numbers), 12))
    ]


def outputs(run):
    receipt = json.loads((run / "receipt.json").read_bytes())
    return [*(run / entry["path"] for entry in receipt["outputs"]), run / "receipt.json"]


@contextmanager
def forged(run, edit):
    """The run after an edit, with each hash that refers to a changed file replaced; restored afterwards."""
    original = {file: file.read_bytes() for file in outputs(run)}
    known = {file: hashlib.sha256(content).hexdigest() for file, content in original.items()}
    edit()
    for _ in range(3):
        for file in original:
            old, known[file] = known[file], hashlib.sha256(file.read_bytes()).hexdigest()
            for document in (each for each in original if each.suffix == ".json" and old != known[file]):
                document.write_bytes(document.read_bytes().replace(old.encode(), known[file].encode()))
    try:
        yield
    finally:
        for file, content in original.items():
            file.write_bytes(content)


def pretend_foreign(run):
    """Claim another BLAS, which keeps a network or an atlas from being replayed."""
    for file in (file for file in outputs(run) if file.suffix == ".json"):
        file.write_bytes(re.sub(rb'("(?:blas|environment)": ?")', rb"\1another ", file.read_bytes()))


def mutations(run, rng):
    """(Label, edit) for every kind of claim in a run."""
    return [(f"{file.name}:{where}", edit) for file in outputs(run) for where, edit in edits(file, rng)]


def unnoticed(run, chosen, validate):
    """The labels of the mutations that pass, or that fail only because a hash was not repaired."""
    labels = []
    for label, edit in chosen:
        with forged(run, edit):
            if not {error["code"] for error in validate(run)["errors"]} - {"output_hashes"}:
                labels.append(label)
    return labels


def rewrite(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def entry(path):
    return {"path": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def claim_other_release(run):
    rewrite(run / "receipt.json", lambda receipt: receipt.update(version="0.0.9"))
