"""What users may call things."""

from garosu.captures.capture import Capture
from garosu.captures.upload import Upload
from garosu.errors import InputError

LONGEST_LABEL = 500


def check_labels(capture: Capture | Upload, source: str | None = None) -> None:
    for name in ("id", "building_id", "collection", "reference"):
        check_label(source or capture.label, name, getattr(capture, name))


def check_label(source: object, name: str, label: object) -> None:
    if label is None:
        return
    if not isinstance(label, str) or not label.strip() or len(label) > LONGEST_LABEL:
        raise InputError(source, f"its {name} must be text of 1 to {LONGEST_LABEL} characters")
    check_unicode(source, name, label)


def check_unicode(source: object, name: str, text: str) -> None:
    if text != text.encode(errors="replace").decode():
        raise InputError(source, f"its {name} is not valid Unicode")
