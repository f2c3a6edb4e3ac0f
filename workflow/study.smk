# One study of params.yaml, from downloads to results/STUDY/. docs/architecture.md has the graph.
#
# A rule writes a folder whose name ends in a key: a digest of the rule's `input` and `params`.
# `made("RULE", **wildcards)` is that folder. Raise a rule's `version` when its code comes to give
# another output for the same settings.


include: "rules/internals.smk"
include: "rules/keys.smk"
include: "rules/common.smk"
include: "rules/corpus.smk"
include: "rules/translate.smk"
include: "rules/borrow.smk"
include: "rules/test_sets.smk"
include: "rules/features.smk"
include: "rules/embeddings.smk"
include: "rules/train.smk"
include: "rules/decode.smk"
include: "rules/tuned.smk"
include: "rules/score.smk"
include: "rules/report.smk"


# Work out every key now, so that a bad file is named before any job starts.
with plain_errors():
    if not has_java() and not all(map(os.path.exists, phase_outputs("score"))):
        JAVA = False  # scores made with Java are kept where there is none
        forget_keys()
    study_outputs()


onstart:
    global lock, display
    with plain_errors():
        lock = lock_study(Path(DATA))
        LOCK.save()
        scheduled = {
            Path(each): minutes for each, minutes in scheduled_outputs() if each in KEYED
        }
        if forced := [folder for folder in scheduled if is_forced(str(folder), forced_names())]:
            discard(Path(DATA), forced)
        # Snakemake also redoes a finished job whose input is missing. Its backup answers for it.
        for folder in [folder for folder in scheduled if folder.exists()]:
            link_folder(folder, aside(folder, BACKUPS))
            del scheduled[folder]
        for message in lock_warnings(scheduled):
            print(f"warning: {message}", file=sys.stderr)
        remove_stale_backups()
        stop_polling()
        # An import is done once if two jobs need it. CUDA does not survive a fork.
        if not GPU and len(scheduled) > 1:
            fork_jobs(with_torch=sum(each.parts[-3] in TORCH_PHASES for each in scheduled) > 1)
        display = Display(Path(DATA), scheduled)
        atexit.register(display.close)


onerror:
    display.close()
    # Again, below Snakemake's own report. Jobs often fail for one reason, which is said once.
    errors = {message.partition("] ")[2]: message for message in display.errors}
    lines = [f"error: {message}" for message in errors.values()]
    unknown = f"If no error is above, memory or disk space may have run out. See {LOGS}/."
    print("", *(lines or [unknown]), "Finished jobs are kept.", sep="\n", file=sys.stderr)
