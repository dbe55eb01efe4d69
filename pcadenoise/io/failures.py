"""Whatever a library raises about a file becomes one line that names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcadenoise.core.errors import PcaDenoiseError

CUT_SHORT = "it is cut short; copy or save it again"
MAX_DETAIL = 160  # characters of a library's own message


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PcaDenoiseError as error:
        if path.name in str(error):
            raise
        raise type(error)(f"cannot read {path.name}: {error}") from error
    except MemoryError as error:
        raise PcaDenoiseError(f"cannot read {path.name}: it does not fit in memory") from error
    except Exception as error:  # decoders raise every kind of exception on damaged files
        reason = getattr(error, "strerror", None) or (f"it is damaged or of an unsupported kind ({_detail(error)})")
        raise PcaDenoiseError(f"cannot read {path.name}: {reason}") from error


@contextmanager
def encoding() -> Iterator[None]:
    """An encoder's refusal, such as of an EXIF block too long for JPEG, as the OSError of a failed write."""
    try:
        yield
    except (OSError, PcaDenoiseError):
        raise
    except Exception as error:
        is_refused = _detail(error).endswith("System error.")  # all that libsndfile says of it
        raise OSError("the disk is full, or refused it" if is_refused else _detail(error)) from error


def _detail(error: Exception) -> str:
    """The library's message on one line, without the control characters of a damaged file."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(error))
    return " ".join(text.split())[:MAX_DETAIL] or type(error).__name__
