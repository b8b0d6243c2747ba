"""An operator's changes to what is already stored."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime

from garosu.captures.capture import Pose
from garosu.errors import InputError
from garosu.features.extractor import Extractor
from garosu.store.extraction import check_label, check_unicode, extract, stored_source
from garosu.store.folder import Folder
from garosu.store.index import Index
from garosu.store.ingest import Extracted, commit
from garosu.store.pictures import panorama_record
from garosu.store.rules import EditBuilding, PutCapture, RemoveBuilding, RemoveCapture, RestoreBuilding
from garosu.store.selection import Selection


def remove_captures(folder: Folder, which: Selection | Iterable[str], dry_run: bool) -> list[str]:
    if which == Selection():
        raise InputError("remove", "nothing was selected: give a collection, a date or a box")
    with folder.writing() as index:
        if isinstance(which, Selection) and which.collection is not None:
            _check_collection(index, which.collection)
        infos = (
            index.captures.infos(which) if isinstance(which, Selection) else map(index.captures.find, which)
        )
        ids = list(dict.fromkeys(info.record.id for info in infos))
        if not dry_run:
            revision = index.next_revision()
            index.submit(RemoveCapture(capture_id, revision) for capture_id in ids)
    return ids


def correct_pose(folder: Folder, index: Index, extractor: Extractor, id_or_name: str, pose: Pose) -> str:
    with folder.writing(index):
        record, revision = panorama_record(index, id_or_name), index.next_revision()
    source = stored_source(folder, replace(record, correction=pose))
    put = extract(source, revision, extractor, index)
    commit(folder, index, [Extracted(source, PutCapture(put, may_replace=True))])
    return record.id


def edit_building(folder: Folder, building_id: str, attributes: Mapping[str, str]) -> None:
    edits = {str(name): str(value) for name, value in attributes.items()}
    for name, value in edits.items():
        check_label(f"building {building_id}", "fact's name", name)
        check_unicode(f"building {building_id}", name, value)
    with folder.writing() as index:
        _check_known(index, building_id)
        index.submit([EditBuilding(building_id, index.next_revision(), edits)])


def remove_building(folder: Folder, building_id: str, dry_run: bool) -> list[str]:
    with folder.writing() as index:
        _check_known(index, building_id)
        photos = index.captures.photos_only_of(building_id)
        if not dry_run:
            revision = index.next_revision()
            removals = [RemoveCapture(capture_id, revision) for capture_id in photos]
            index.submit([RemoveBuilding(building_id, revision, datetime.now(UTC)), *removals])
    return photos


def restore_building(folder: Folder, building_id: str) -> None:
    with folder.writing() as index:
        _check_known(index, building_id)
        if not any(index.submit([RestoreBuilding(building_id, index.next_revision())])):
            raise InputError(f"building {building_id}", "has not been removed")


def _check_collection(index: Index, name: str) -> None:
    if not any(index.captures.infos(Selection(collection=name))):
        raise InputError(f"collection {name}", "is not in the database; `garosu info` shows them")


def _check_known(index: Index, building_id: str) -> None:
    if not index.site.event(building_id) and not index.stack().views_of(building_id):
        raise InputError(
            f"building {building_id}", "is not in the database; `garosu list --buildings` shows them"
        )
