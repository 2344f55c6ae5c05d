class EarlyvoteError(Exception):
    """A failure whose message is written for the person who has to act on it."""


class InputError(EarlyvoteError, ValueError):
    """A file, request or setting that cannot be used. Nothing was bought."""
