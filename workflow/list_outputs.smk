# Writes a study's outputs as JSON, for the commands. Unless it is a dry run, it saves the lock.
import json

ANSWER = config.pop("answer")


include: "study.smk"


settle_keys()
translations = {
    language: {part: captions(language, part) for part in ["test", "dev", *shards_in_use(language)]}
    for language in LANGUAGES
    if language != SOURCE.language
}
translators = {language: translator_digest(language) for language in translations}
if not is_dry_run():
    with plain_errors():
        save_lock(LOCK)
answer = {"home": DATA, "folders": study_outputs()}
answer |= {"translations": translations, "translators": translators}
answer["lock"] = {"entries": LOCK.used, "before": LOCK.stored, "warnings": lock_warnings()}
Path(ANSWER).write_text(json.dumps(answer))
