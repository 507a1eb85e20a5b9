import pytest

from stack_pipeline.core.settings.analysis import EmbeddingSettings
from stack_pipeline.models.embedder import load_embedder
from stack_pipeline.models.encoder import load_encoder, unpack_vector
from stack_pipeline.text.parsing import parse
from stack_pipeline_tests.chat import sample_records


def test_a_message_is_encoded_the_same_alone_and_among_others():
    texts = [parse(record["content"]) for record in sample_records()[:80]]
    alone = [encoding for text in texts for encoding in load_encoder().encode([text])]
    assert load_encoder().encode(texts, threads=2) == alone


def test_a_messages_vector_can_be_compared_with_a_querys():
    texts = ["my laptop will not boot", "who wants pizza for lunch", "the invoice is overdue"]
    queries = ["the computer fails to start", "ordering food", "a late payment"]
    encodings = load_encoder().encode([parse(text) for text in texts])
    vectors = [unpack_vector(encoding.sentence_vector) for encoding in encodings]
    cosines = load_embedder(EmbeddingSettings()).sentence_vectors(queries) @ list(
        zip(*vectors, strict=True)
    )
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("text", ["", "🎉", "```\nonly code\n```", "> only a quotation"])
def test_a_text_without_prose_has_no_meaning(text):
    assert load_encoder().encode([parse(text)])[0].sentence_vector == b""
