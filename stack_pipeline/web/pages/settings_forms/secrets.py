"""The fields by which a form gives a secret: pasted, or as the name of a variable."""

import re

from pydantic import BaseModel, Field

from stack_pipeline.core.errors import InputError
from stack_pipeline.web.fields import Text


class SecretForm(BaseModel):
    name: Text = ""  # of the connection or the recipient
    secret: Text = Field(default="", repr=False)
    variable: Text = ""

    def given(self, noun: str, is_required: bool = True) -> tuple[str, str]:
        """Return the pasted secret and the variable's name. At most one of them is not empty."""
        secret, variable = self.secret.strip(), self.variable.strip()
        if secret and variable:
            raise InputError(f"paste the {noun} or name its variable, but not both")
        if is_required and not (secret or variable):
            raise InputError(f"paste the {noun}, or name the variable that holds it")
        # Anything but a name may be the secret itself, so the error does not repeat it.
        if variable and not re.fullmatch(r"[A-Z][A-Z0-9_]{0,79}", variable):
            raise InputError(
                "give the name of a variable, such as SLACK_TOKEN, and never the token"
            )
        return secret, variable
