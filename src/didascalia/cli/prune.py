"""`didascalia prune`: clear away outputs that the settings no longer lead to."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the study, and whether to delete."""
    parser.add_argument("--study", metavar="NAME", help="default: the one that params.yaml picks")
    parser.add_argument("--delete", action="store_true", help="remove them; otherwise only list")


def run(arguments: Namespace) -> None:
    """List the old outputs, and remove them if asked to."""
    from didascalia.errors import DidascaliaError, some
    from didascalia.pipeline.listing import list_outputs
    from didascalia.pipeline.outputs import BACKUPS, PARTIAL, PHASES, lock_study
    from didascalia.storage.files import remove_folder

    home, folders, *_, lock = list_outputs(arguments.study)
    if unsettled := [name for name in lock.entries if name not in lock.before]:
        raise DidascaliaError(
            f"params.lock lacks {some(unsettled)} for the study {home.name}, so outputs that are "
            "in use could pass for old. Restore that file with git, or run `didascalia lock`."
        )
    current = {folder.parts[-3:] for folder in folders}
    places = [home / above / phase for above in ("", BACKUPS, PARTIAL) for phase in PHASES]
    with lock_study(home):
        found = [folder for place in places for folder in sorted(place.glob("*/*"))]
        old = [folder for folder in found if folder.is_dir() and folder.parts[-3:] not in current]
        sizes = {(s := f.stat()).st_ino: s.st_size for folder in old for f in folder.rglob("*")}
        shown = {folder.parts[-3:]: folder for folder in reversed(old)}  # a backup needs no line
        for folder in sorted(shown.values()):
            print(folder)
        for folder in old if arguments.delete else ():
            remove_folder(folder)
    total = f"{len(shown):,} old outputs, {sum(sizes.values()) / 1e6:,.1f} MB."
    print(
        f"Removed {total}"
        if arguments.delete
        else total + " Add --delete to remove them." * bool(old)
    )
