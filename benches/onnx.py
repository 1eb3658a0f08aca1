"""Times onnxruntime on the texts of `cargo bench -- embed`.

pip install onnxruntime "tokenizers<1" numpy huggingface_hub
cargo bench -- embed --onnx python    # in turns with our encoder
python benches/onnx.py FILE           # alone, on what `--texts FILE` wrote
"""

import argparse
import json
import os
import statistics
import time
from pathlib import Path

import numpy as np
import numpy.typing as npt
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = {"f32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
BATCHES = (1, 4, 16)


class Encoder:
    """The same work as ours: tokenize, encode, take the mean, and normalise."""

    def __init__(self, numbers: str) -> None:
        # It would take a thread for each physical core. We take every logical one.
        options = SessionOptions()
        options.intra_op_num_threads = os.cpu_count()
        model = hf_hub_download(MODEL, FILES[numbers])
        self.session = InferenceSession(model, options)
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        # The texts of one batch have one length.
        self.tokenizer.no_padding()

    def embed(self, texts: list[str]) -> npt.NDArray[np.float32]:
        ids = np.array([self.tokenizer.encode(text).ids for text in texts], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        means = self.session.run(None, inputs)[0].mean(axis=1)
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def texts_a_second(self, texts: list[str], batch: int) -> float:
        began = time.perf_counter()
        for start in range(0, len(texts), batch):
            self.embed(texts[start : start + batch])
        return len(texts) / (time.perf_counter() - began)


def turn(numbers: str, texts: list[str]) -> dict[str, object]:
    """Its time at its best size of batch, once it is warm."""
    encoder = Encoder(numbers)
    vectors = encoder.embed(texts)
    rate = max(encoder.texts_a_second(texts, batch) for batch in BATCHES)
    return {
        "encoder": f"onnxruntime, {numbers}",
        "seconds": len(texts) / rate,
        "numbers": vectors.flatten().tolist(),
    }


def print_table(rounds_by_length: dict[str, list[list[str]]]) -> None:
    encoder = Encoder("f32")
    print("onnxruntime: texts a second, tokenizing included; the median of the rounds")
    print("  tokens" + "".join(f"{f'batch of {batch}':>13}" for batch in BATCHES))
    for tokens, rounds in rounds_by_length.items():
        rates = (
            statistics.median(encoder.texts_a_second(texts, batch) for texts in rounds)
            for batch in BATCHES
        )
        print(f"  {tokens:<6}" + "".join(f"{rate:>13.1f}" for rate in rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--turn", action="store_true", help="one round, as JSON")
    options = parser.parse_args()
    texts = json.loads(options.texts.read_bytes())
    if options.turn:
        print(json.dumps([turn(numbers, texts) for numbers in FILES]))
    else:
        print_table(texts)


if __name__ == "__main__":
    main()
