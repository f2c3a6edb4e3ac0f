# Writes a study's outputs as JSON, for the commands. Unless it is a dry run, it saves the lock.
import json

from didascalia.pipeline.lock_file import save_lock

ANSWER = config.pop("answer")


include: "study.smk"


settle_keys()
translations = {
    code: {
        part: FOLDERS.captions(code, part) for part in ["test", "dev", *PLAN.shards_in_use(code)]
    }
    for code in PLAN.languages
    if code != PLAN.source.language
}
translators = {code: PLAN.translator_digest(code) for code in translations}
if not is_dry_run():
    with plain_errors():
        save_lock(PLAN.lock)
answer = {"home": DATA, "folders": study_outputs()}
answer |= {"translations": translations, "translators": translators}
answer["lock"] = {"entries": PLAN.lock.used, "before": PLAN.lock.stored, "warnings": RUN.warnings()}
Path(ANSWER).write_text(json.dumps(answer))
