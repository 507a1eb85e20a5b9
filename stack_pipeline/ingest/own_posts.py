"""Tells the digests that Stacks posted from chat, so that none is summarised in the next."""

from stack_pipeline.core.post import Post

# Every part of a delivered digest says this. A webhook gives no id to know it by.
SIGNATURE = "Digest by Stacks"


def is_own_post(post: Post) -> bool:
    """A person who quotes a digest is still heard."""
    return post.is_bot and SIGNATURE in post.content
