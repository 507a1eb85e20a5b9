"""Settings of the offline answer in `stacks ask`."""

from stack_pipeline.core.settings.section import Section


class AskSettings(Section):
    reader_folder: str = ""  # the files of the reader's model, where it cannot be downloaded
