"""The errors that users see."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names the file, the place and the mend."""


class AmbiguousError(InputError):
    """Values can be read in two ways. A setting, or more rows, may yet settle which."""
