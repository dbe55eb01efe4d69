"""What a user says of a file, to settle what the file itself leaves ambiguous."""

from dataclasses import dataclass

from pcadenoise.core.errors import OptionError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class TextOptions:
    """Each is None where the file is to tell."""

    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if not (self.header is None or isinstance(self.header, bool)):
            raise OptionError(f"header must be True or False, not {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.separator is not None:
            self.separator = _SEPARATOR_NAMES.get(str(self.separator).lower(), str(self.separator))
            if len(self.separator) != 1 or self.separator.isalnum() or self.separator in '"\r\n.-+':
                raise OptionError(f"--separator must be one mark such as ';', or tab or space, not {self.separator!r}")
