import ast
from pathlib import Path

import garosu
import garosu_services
from garosu_services.gateway.web import wording


def test_every_phrase_is_one_that_some_message_still_has():
    files = [
        file for package in (garosu, garosu_services) for file in Path(package.__path__[0]).rglob("*.py")
    ]
    files.remove(Path(wording.__file__))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [phrase for phrase in wording.PHRASES if phrase not in texts] == []


def test_names_that_look_like_flags_stay_as_the_user_wrote_them():
    names = "--crs, old --source, --column"
    reworded = wording.for_the_web(f"choose one of its layers with --layer: {names}")
    assert reworded == f"choose one of its layers with the field layer: {names}"
