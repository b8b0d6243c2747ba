"""What a feature's fields mean: its name, address and link, its heights, and whether it hides anything."""

import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote

from garosu.site.options import MAX_HEIGHT_M, SiteOptions
from garosu.site.readers.contents import BadFeature, BadFile
from garosu.site.readers.placement import METRES_PER_UNIT

LEVEL_HEIGHT_M = 3.0
_GROUND_RANGE_M = (-500, 9000)
"""Outside it lie only stand-ins for "no data", such as -9999."""

# Usual names for each meaning, best first, in lower case and without punctuation.
_USUAL = {
    "name": "name buildingname bldgname namesprimary naam nom buldnm",
    "address": "address addrfull fulladdress adres adresse",
    "street": "addrstreet thoroughfarename",
    "number": "addrhousenumber thoroughfarenumber",
    "postcode": "addrpostcode postalcodenumber postalcode",
    "town": "addrcity localityname locality",
    "url": "url website contactwebsite homepage link",
    "height": "height heightm heightft buildingheight bldgheight measuredheight hoehe hoogte hauteur",
    "levels": "buildinglevels levels numfloors floors storeys stories storeysaboveground",
    "roof levels": "rooflevels",
    "min height": "minheight",
    "min level": "buildingminlevel minfloor",
    "kind": "building buildingpart class location parking ondergrondstype",
    "is underground": "isunderground",
    "levels below": "buildinglevelsunderground numfloorsunderground storeysbelowground",
}
_HIDING_NOTHING = {"roof", "canopy", "carport", "underground"}

_NUMBER = r"[-+]?(?:\d+(?:\.\d*|,\d\d?)?|\.\d+)(?:e[-+]?\d+)?"
_LENGTH = re.compile(
    rf"""({_NUMBER})\s*(?:(m|met(?:er|re)s?)|(ft|feet|')\s*(?:({_NUMBER})\s*(?:"|in))?)?""", re.IGNORECASE
)


class Fields:
    """One file's fields, matched to their meanings."""

    def __init__(self, names: Collection[str], options: SiteOptions, metres_per_unit: float) -> None:
        self._names = {meaning: usual_fields(names, usual.split()) for meaning, usual in _USUAL.items()}
        self._names["base"] = []
        chosen = {"name": options.name_field, "height": options.height_field, "base": options.base_field}
        for meaning, name in chosen.items():
            if name:
                self._names[meaning] = [chosen_field(names, name, meaning)]
        self._metres_per_unit = metres_per_unit

    def attributes(self, fields: Mapping[str, str]) -> dict[str, str]:
        known = {
            "name": self._text(fields, "name"),
            "address": self._address(fields),
            "url": self._url(fields),
        }
        return {name: text for name, text in sorted({**fields, **known}.items()) if text}

    def hides_nothing(self, fields: Mapping[str, str]) -> bool:
        return (
            any(fields.get(name, "").lower() in _HIDING_NOTHING for name in self._names["kind"])
            or self._text(fields, "is underground") in ("true", "1")
            or (self._text(fields, "levels") == "0" and self._count(fields, "levels below") > 0)
        )

    def ground_m(self, fields: Mapping[str, str]) -> float | None:
        ground_m = self._length_m(fields, "base")
        return (
            ground_m if ground_m is not None and _GROUND_RANGE_M[0] < ground_m < _GROUND_RANGE_M[1] else None
        )

    def height_m(self, fields: Mapping[str, str]) -> float | None:
        if levels := self._count(fields, "levels"):
            levels += self._count(fields, "roof levels")
        return self._above_ground_m(fields, "height", levels) or None

    def clearance_m(self, fields: Mapping[str, str]) -> float:
        """The gap below something that starts above the ground, such as a bridge between towers."""
        return self._above_ground_m(fields, "min height", self._count(fields, "min level"))

    def _above_ground_m(self, fields: Mapping[str, str], meaning: str, levels: float) -> float:
        metres = max(self._length_m(fields, meaning) or 0, 0) or levels * LEVEL_HEIGHT_M
        if metres > MAX_HEIGHT_M:
            raise BadFeature(f"its {meaning} is {metres:g} m, and the limit is {MAX_HEIGHT_M:g} m")
        return metres

    def _text(self, fields: Mapping[str, str], meaning: str) -> str:
        for name in self._names[meaning]:
            if name in fields:
                return fields[name]
        return ""

    def _count(self, fields: Mapping[str, str], meaning: str) -> float:
        text = self._text(fields, meaning)
        return max(_number(text), 0) if text and re.fullmatch(_NUMBER, text) else 0

    def _length_m(self, fields: Mapping[str, str], meaning: str) -> float | None:
        """The unit is the value's own, else the one that ends the field's name, else the file's."""
        for name in self._names[meaning]:
            if name in fields and (match := _LENGTH.fullmatch(fields[name])):
                number, metres, feet, inches = match.groups()
                unit = "m" if metres else "ft" if feet else name.lower().rpartition("_")[2]
                scale = METRES_PER_UNIT.get(unit, self._metres_per_unit)
                return (_number(number) + _number(inches or "0") / 12) * scale
        return None

    def _address(self, fields: Mapping[str, str]) -> str:
        if whole := self._text(fields, "address"):
            return whole
        street = f"{self._text(fields, 'street')} {self._text(fields, 'number')}".strip()
        town = f"{self._text(fields, 'postcode')} {self._text(fields, 'town')}".strip()
        return ", ".join(filter(None, (street, town)))

    def _url(self, fields: Mapping[str, str]) -> str:
        """Web addresses only, since pages show it as a link."""
        for name in self._names["url"]:
            text = fields.get(name, "")
            if text.lower().startswith(("http://", "https://")):
                return text
            if text and re.fullmatch(r"[\w-]+(\.[\w-]+)+(/\S*)?", text):
                return f"https://{text}"
        if article := re.fullmatch(r"([a-z-]+):(.+)", fields.get("wikipedia", "")):
            return f"https://{article[1]}.wikipedia.org/wiki/{quote(article[2].replace(' ', '_'))}"
        return ""


def usual_fields(names: Iterable[str], usual: Iterable[str]) -> list[str]:
    """Those of a file's fields that go by one of the usual names, best first."""
    plain = {name: re.sub(r"[\W_]", "", name.lower()) for name in sorted(names)}
    return [name for wanted in usual for name in plain if plain[name] == wanted]


def chosen_field(names: Collection[str], chosen: str, meaning: str) -> str:
    for name in (chosen, *sorted(names)):
        if name in names and name.lower() == chosen.lower():
            return name
    raise BadFile(
        f"has no field {chosen!r} for the {meaning}; its fields are: {', '.join(sorted(names)) or 'none'}"
    )


def _number(text: str) -> float:
    return float(text.replace(",", "."))
