"""Recognises the digests that Stacks posted, so that the next digest does not summarise them."""

from stack_pipeline.core.post import Post

# Every part of a delivered digest says this. A webhook gives no id to know it by.
SIGNATURE = "Digest by Stacks"


def is_own_post(post: Post) -> bool:
    """Check whether a bot posted this digest. A person who quotes one is still imported."""
    return post.is_bot and SIGNATURE in post.content
