# Prints a study's outputs as JSON, for `didascalia plan`, `prune` and `review`.
import json


include: "study.smk"


translations = {
    language: {part: captions(language, part) for part in ["test", "dev", *shards_in_use(language)]}
    for language in LANGUAGES
    if language != SOURCE.language
}
translators = {language: translator_digest(language) for language in translations}
print(json.dumps([DATA, study_outputs(), translations, translators]))
