"""What the owner has said about who may see what. `core.sharing` applies it."""

from stack_pipeline.core.settings.section import Section


class Grant(Section):
    """What one audience gets beyond its default."""

    also: tuple[str, ...] = ()  # the ids of conversations
    private: bool = False  # every conversation and thread, later ones too


class SharingSettings(Section):
    # The ids of the conversations that the owner has marked as public, or as private.
    public: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    model: Grant = Grant()
    mcp: Grant = Grant()
    digests: Grant = Grant()
    guests: Grant = Grant()
