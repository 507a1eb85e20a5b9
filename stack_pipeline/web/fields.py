"""The types of request fields, with their limits."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from stack_pipeline.core.settings.writer import SMALLEST_CONTEXT
from stack_pipeline.ingest.limits import NAME_CHARACTERS
from stack_pipeline.web import limits

Text = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS)]
Address = Annotated[str, Field(max_length=4000)]  # of one of our pages
ChannelId = Annotated[str, Field(max_length=NAME_CHARACTERS)]
# A form sends a field that was left empty as "".
_OPTIONAL = BeforeValidator(lambda value: None if value == "" else value)
Day = Annotated[date | None, _OPTIONAL]
Dollars = Annotated[Annotated[float, Field(ge=0, allow_inf_nan=False)] | None, _OPTIONAL]
ContextTokens = Annotated[Annotated[int, Field(ge=SMALLEST_CONTEXT, le=10**9)] | None, _OPTIONAL]
DateOrder = Literal["", "dmy", "mdy", "ymd"]
PageNumber = Annotated[int, Field(ge=1, le=limits.OFFSET)]
Limit = Annotated[int, Field(ge=1, le=limits.PAGE_ITEMS)]
Offset = Annotated[int, Field(ge=0, le=limits.OFFSET)]
Key = Annotated[int, Field(ge=0, lt=2**63)]
