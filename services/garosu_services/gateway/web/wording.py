"""The library's errors advise users of the command line. Over HTTP the same advice has other names."""

import re

_FIELDS = {
    "--building": "building_id",
    "--crs": "crs",
    "--id-field": "id_field",
    "--name-field": "name_field",
    "--height-field": "height_field",
    "--base-field": "base_field",
    "--layer": "layer",
    "--source": "source",
}
_FLAG = re.compile(r"(?<!\S)--[a-z-]+")
_HOW_TO_LIST = re.compile(r"; `garosu [^`]+` (shows|lists) .*$")


def for_the_web(cause: str) -> str:
    cause = _HOW_TO_LIST.sub("", cause).replace("such as --crs ", "such as ")
    # No field stands for this one.
    cause = cause.replace(" --column", " garosu add --column")
    return _FLAG.sub(lambda flag: f"the field {_FIELDS[flag[0]]}" if flag[0] in _FIELDS else flag[0], cause)
