"""Reads and writes model files: ZIP archives of JSON and NumPy arrays, with no pickles or other code.

`manifest.json` describes the model. `model.json` holds its plain values, and refers to `arrays/N.npy`.
"""

import contextlib
import json
import math
import zipfile
from collections.abc import Iterator
from typing import IO, Any, Literal, NamedTuple

import msgspec
import numpy as np

from classmark_engine.contract import Arrays, EngineError

FORMAT = 1
MAX_UNPACKED_BYTES = 2 << 30
MAX_JSON_BYTES = 128 << 20

_MANIFEST, _MODEL = "manifest.json", "model.json"
_FOREIGN = "It is no classmark model file. `classmark export PROJECT --model N -o FILE` writes one."


class ModelFileError(EngineError):
    """A model file is damaged, foreign, or cannot be used here. The message gives the cause."""


class _Header(msgspec.Struct, frozen=True):
    """The part of the manifest that every format has."""

    classmark_model_format: int = 0


class Manifest(_Header, frozen=True, kw_only=True):
    """All that a model file says about its model."""

    classmark_model_format: int = FORMAT
    kind: Literal["categories", "clusters"]
    feature_version: int  # of the tokenizer
    formats: dict[str, str]  # the versions of the libraries that its scores depend on
    settings: dict[str, Any]
    categories: list[dict[str, Any]]
    closed: bool  # whether its project refused labels that are not in `categories`
    metrics: dict[str, float]
    report: dict[str, Any]


class ModelFile(NamedTuple):
    """The contents of a model file."""

    manifest: Manifest
    vectorizer: Arrays
    model: Arrays


def write_archive(file: IO[bytes], contents: ModelFile) -> None:
    """Write a model file. The same contents give the same bytes."""
    arrays: list[Any] = []
    values = _encode([contents.vectorizer, contents.model], arrays)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, value in ((_MANIFEST, contents.manifest), (_MODEL, values)):
            with archive.open(name, "w") as member:
                member.write(msgspec.json.encode(value))
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        _check_sizes(archive)


def read_archive(file: IO[bytes]) -> ModelFile:
    """Read a model file. Its arrays are not yet safe to score with: `checks.check_model` comes first."""
    file.seek(0)
    if file.read(2) != b"PK":
        raise ModelFileError(_FOREIGN)
    with reporting_damage(), zipfile.ZipFile(file) as archive:
        if _MANIFEST not in archive.namelist():
            raise ModelFileError(_FOREIGN)
        _check_sizes(archive)
        described = _read_member(archive, _MANIFEST)
        if not (found := msgspec.json.decode(described, type=_Header).classmark_model_format):
            raise ModelFileError(_FOREIGN)
        if found != FORMAT:
            raise ModelFileError(
                f"It has format {found}, and this classmark reads {FORMAT}. Upgrade classmark."
            )
        unread = set(archive.namelist())
        vectorizer, model = json.loads(
            _read_member(archive, _MODEL), object_hook=lambda tagged: _decode(tagged, archive, unread)
        )
        return ModelFile(msgspec.json.decode(described, type=Manifest), vectorizer, model)


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn whatever a file's unexpected contents raise into a `ModelFileError`."""
    try:
        yield
    except ModelFileError:
        raise
    except EngineError as error:
        raise ModelFileError(str(error)) from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise ModelFileError(f"It is damaged or incomplete: {cause[:300].rstrip('.')}.") from error


def _check_sizes(archive: zipfile.ZipFile) -> None:
    """Refuse an archive that unpacks to too much. `zipfile` yields no more than a member's stated size."""
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ModelFileError("It was packed again, with a compression other than Deflate.")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ModelFileError(f"A model file unpacks to at most {MAX_UNPACKED_BYTES >> 20:,} MiB.")
    if any(member.file_size > MAX_JSON_BYTES for member in members if member.filename in (_MANIFEST, _MODEL)):
        raise ModelFileError(f"A model file's JSON parts hold at most {MAX_JSON_BYTES >> 20} MiB each.")


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)  # with no size, all would be inflated first


def _encode(value: Any, arrays: list[Any]) -> Any:
    """Return a value in a form that JSON can hold, with its NumPy arrays moved to the list `arrays`.

    An array becomes `{"array": index}`. Dicts, tuples, NumPy scalars and non-finite floats are tagged with
    their type in the same way.
    """
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, dict):
        return {"dict": [[key, _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value


def _decode(tagged: dict[str, Any], archive: zipfile.ZipFile, unread: set[str]) -> Any:
    [(tag, value)] = tagged.items()
    if tag not in ("array", "scalar"):
        return {"dict": dict, "tuple": tuple, "float": float}[tag](value)
    name = f"arrays/{value}.npy"
    unread.remove(name)  # each is read once, or a small file could fill memory
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # its CRC is checked only at its end
            raise ValueError(f"{name} is longer than its array")
    if array.dtype.kind not in "biuf" or not array.dtype.isnative or max(array.shape, default=0) >= 2**31:
        raise ValueError(f"{name} is no array of plain numbers")
    return array if tag == "array" else array[()]
