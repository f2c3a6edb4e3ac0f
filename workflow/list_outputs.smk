# Prints a study's outputs as JSON, for `didascalia plan`, `prune` and `review`.
import json


include: "study.smk"


translations = {
    language: {part: captions(language, part) for part in ["test", "dev", *shards_in_use(language)]}
    for language in LANGUAGES
    if language != SOURCE.language
}
print(json.dumps({"home": DATA, "folders": study_outputs(), "translations": translations}))
