# Prints a study's outputs as JSON, for the commands. Unless it is a dry run, it saves the lock.
import json


include: "study.smk"


translations = {
    language: {part: captions(language, part) for part in ["test", "dev", *shards_in_use(language)]}
    for language in LANGUAGES
    if language != SOURCE.language
}
translators = {language: translator_digest(language) for language in translations}
if not is_dry_run():
    with plain_errors():
        LOCK.save()
lock = {"entries": LOCK.used, "before": LOCK.stored, "warnings": lock_warnings()}
print(json.dumps([DATA, study_outputs(), translations, translators, lock]))
