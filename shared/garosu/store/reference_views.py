"""What counts as a view. A photo's frontal look shows nothing that the photo does not, so it is none."""

from collections.abc import Container, Iterable, Iterator

from garosu.features.descriptor import FRONTAL_VIEW
from garosu.search.segment import Key
from garosu.store.events import CaptureInfo


def view_of(descriptor: Key, is_photo: bool) -> Key:
    return descriptor._replace(view=0) if is_photo and descriptor.view == FRONTAL_VIEW else descriptor


def views_among(descriptors: Iterable[Key], photo_ids: Container[str]) -> Iterator[Key]:
    return (key for key in descriptors if key == view_of(key, key.capture_id in photo_ids))


def count_views(info: CaptureInfo) -> int:
    return info.views_kept if info.record.pose else 1
