"""The library's errors advise users of the command line. Over HTTP the same advice has other names."""

# Whole phrases, since a message also quotes the user's own names, and those may look like flags.
PHRASES = {
    " in its table, or --building": "",
    "--column heading=NAME reads a column of another name. ": "",
    "rename one, or use --column": "rename one, or use garosu add --column",
    "name it with --column": "name it with garosu add --column",
    "name the other with --column": "name the other with garosu add --column",
    "with --crs, such as --crs": "with the field crs, such as",
    ".prj file and give --crs": ".prj file and give the field crs",
    "WGS84; leave out --crs": "WGS84; leave out the field crs",
    "its layers with --layer": "its layers with the field layer",
    "Give --source with a new name": "Give the field source with a new name",
    "another --id-field, or replace with --source": "another id_field, or set the field source to",
    "; `garosu list` shows the ids": "",
    "; `garosu list` shows what is indexed": "",
    "; `garosu list --buildings` shows them": "",
    "; `garosu info` shows them": "",
    "; `garosu jobs --failed` lists them": "",
}


def for_the_web(cause: str) -> str:
    for phrase, reworded in PHRASES.items():
        cause = cause.replace(phrase, reworded)
    return cause
