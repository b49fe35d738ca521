"""A sentence-embedding model on onnxruntime. Its libraries are imported only when it is loaded."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from loregraph.errors import Unavailable

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# A unit vector is kept in bytes, at this scale. Products of such vectors are exact in 32-bit
# floats, so equal texts tie on every machine.
SCALE = 256
Quantised = NDArray[np.int8]

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 256


def quantise(vector: NDArray[np.floating]) -> Quantised:
    """A vector's direction, in bytes."""
    unit = vector / max(float(np.linalg.norm(vector)), 1e-9)
    quantised: Quantised = np.clip(np.rint(unit * SCALE), -127, 127).astype(np.int8)
    return quantised


def files_in(folder: Path) -> tuple[Path, Path]:
    """The weights and the tokenizer in a user's folder."""
    if not folder.is_dir():
        raise Unavailable(f"there is no folder {folder}. Name the folder that holds the model.")
    weights = [folder / name for name in _WEIGHTS if (folder / name).is_file()]
    if not weights or not (folder / _TOKENIZER).is_file():
        raise Unavailable(
            f"the folder {folder} holds no model. Put {_TOKENIZER} and model.onnx in it."
        )
    return weights[0], folder / _TOKENIZER


def fetch(name: str) -> tuple[Path, Path]:
    """The weights and the tokenizer of a model on the hub. A copy already here needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def get(file: str) -> Path:
        cached = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))

    try:
        return get(_WEIGHTS[0]), get(_TOKENIZER)
    except Exception as error:
        raise Unavailable(
            f"the model {name} could not be fetched ({type(error).__name__}): this machine is "
            f"offline, or the hub has no {_WEIGHTS[0]} under that name. Start again when online, "
            "or name a folder that holds the model."
        ) from error


class Model:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        # The model runs on the calling thread alone, which leaves the other cores to requests.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding, settings.truncation = None, Truncation(_MAX_TOKENS)
        self._tokenizer = settings.compile()
        self.fingerprint = _digest(weights) + _digest(tokenizer)
        self.dimensions = len(self.embed("a"))

    def embed(self, text: str) -> Quantised:
        """One text at a time: in a batch, an int8 model's output depends on the other texts."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        return quantise(np.atleast_2d(output).mean(axis=0))


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
