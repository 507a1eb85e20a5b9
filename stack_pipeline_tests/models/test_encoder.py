from stack_pipeline.models.encoder import Encoder
from stack_pipeline.models.memo import Memo
from stack_pipeline_tests.chat import sample_records


def test_a_message_is_encoded_the_same_alone_and_among_others():
    messages = [(record["content"],) for record in sample_records()[:80]]
    together, encoder = Encoder().encode(messages), Encoder()
    for message, among in zip(messages, together, strict=True):
        (alone,) = encoder.encode([message])
        assert (alone.vector.tolist(), *alone[1:]) == (among.vector.tolist(), *among[1:])


def test_a_memo_asks_once_for_a_text_and_answers_more_than_it_keeps():
    asked = []
    memo = Memo(lambda texts: asked.extend(texts) or map(str.upper, texts), size=2)
    assert (memo("aab"), memo("bcd"), memo("a")) == (list("AAB"), list("BCD"), ["A"])
    assert asked == list("abcda")
