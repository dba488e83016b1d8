import numpy as np
import pytest

from burnish.core.errors import BurnishError
from burnish.providers.local.encoder import local_cross_encoder, local_encoder

ONNX = "Xenova/all-MiniLM-L6-v2"
SAFETENSORS = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A man is playing a guitar.", "The markets fell sharply on Monday.", ""]


@pytest.mark.parametrize("load", [local_encoder, local_cross_encoder])
@pytest.mark.parametrize("tokenizer", [None, "not JSON"])
def test_a_folder_without_a_model_is_a_one_line_error(load, tokenizer, tmp_path):
    if tokenizer:
        (tmp_path / "tokenizer.json").write_text(tokenizer)
    with pytest.raises(BurnishError, match="Cannot load the encoder") as error:
        load(str(tmp_path))
    assert "\n" not in str(error.value)


@pytest.mark.real
def test_the_8_bit_graph_matches_the_same_model_exported_in_32_bits():
    ours, exported = local_encoder(SAFETENSORS)(TEXTS), local_encoder(ONNX)(TEXTS)
    assert np.linalg.norm(ours, axis=1) == pytest.approx(1, abs=1e-5)
    assert (ours * exported).sum(axis=1).min() > 0.97


@pytest.mark.real
def test_the_end_of_a_long_text_counts():
    opening = "Here is some background to begin with. " * 70
    bread, goal, baking = local_encoder(SAFETENSORS)(
        [opening + "Bake the bread. " * 50, opening + "He scored a goal. " * 50, "Bake the bread."]
    )
    assert bread @ baking > goal @ baking + 0.1


@pytest.mark.real
@pytest.mark.parametrize(
    ("second", "label"),
    [
        ("A man makes music.", "entailment"),
        ("The man is asleep.", "contradiction"),
        ("He is famous.", "neutral"),
    ],
)
def test_the_cross_encoder_labels_a_pair(second, label):
    logits = local_cross_encoder("cross-encoder/nli-MiniLM2-L6-H768")(TEXTS[0], second)
    assert max(logits, key=logits.get) == label
