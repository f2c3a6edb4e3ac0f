# Each job's amount of work, for the time left. A run measures its own rates, so what matters here
# is how the costs compare. They are roughly seconds on one core of an AMD EPYC.
import math

from didascalia.cli.time_left import TimedJob
from didascalia.data.captions import read_captions
from didascalia.data.corpus.parts import NEW_IMAGES
from didascalia.models.recipes import SIGLIP
from didascalia.pipeline.outputs import job_label
from didascalia.storage.files import read_json
from didascalia.settings.machine import processor_flags

SMALL_JOB_SECONDS = 0.5
ENCODER_SECONDS = {SIGLIP: 0.22, "pixels": 0.002}  # a photograph; the others take about 0.1
HAS_VNNI = COMPUTE.instructions != "avx2" and any("vnni" in flag for flag in processor_flags())
VISION_SECONDS = 1.6 if HAS_VNNI else 2.0  # a photograph, in a vision-language model


@cache
def part_size(part):
    """Its pairs, and the photographs that no earlier part has. It raises until the part is made."""
    folder = Path(made("cut_corpus"), part)
    if re.fullmatch(r"dev|test|shard-\d+", part):
        return len(read_captions(folder)), len(read_json(folder / NEW_IMAGES))
    images = [caption.image for caption in read_captions(Path(photographs(part)))]
    return len(images), len(set(images))


def count_pairs(*parts):
    return sum(STUDY.training_pairs if part == "train" else part_size(part)[0] for part in parts)


def count_photographs(*parts):
    return sum(part_size(part)[1] for part in parts)


def siglip_slowness(params):
    """Against bfloat16."""
    if params.encoder.label() != SIGLIP or params.encoder.bfloat16:
        return 1
    return 1.3 if params.encoder.int8 else 2.7


def count_words_roughly(w):
    """A vocabulary grows as the root of its text."""
    return 23 * math.sqrt(count_pairs(*parts_in(w.scope), *extra_parts(w.language)))


def count_tuned_pairs(w, most):
    return min(count_pairs(*training_parts(w)), most or math.inf)


def count_tuned_photographs(w, most):
    parts = training_parts(w)
    return count_tuned_pairs(w, most) * count_photographs(*parts) / count_pairs(*parts)


def tuning_cost(w, params):
    """A photograph's prompt is read once, for all its captions and epochs."""
    pairs = count_tuned_pairs(w, params.vlm.max_pairs)
    epochs = max(params.training.epochs, math.ceil(params.vlm.min_pairs / pairs))
    return 0.4 * pairs * epochs + 0.7 * count_tuned_photographs(w, params.vlm.max_pairs)


def training_cost(w, params):
    """A steady schedule is taken to stop improving after 15 epochs."""
    training, pairs = params.training, count_pairs(*training_parts(w))
    updates = max(training.epochs * pairs / training.batch_size, training.min_updates)
    if training.schedule == "steady":
        updates = min(updates, 15 * pairs / training.batch_size + training.min_updates)
    updates = min(updates, training.max_updates or math.inf)
    return 0.0025 * updates * training.batch_size * getattr(params.decoder, "width", 256) / 256


def decoding_cost(w, params):
    seconds = 0.002 * params.search.beam + 0.07 * params.search.check * siglip_slowness(params)
    return seconds * count_photographs(*splits_of(w))


def encoding_cost(w, params):
    seconds = ENCODER_SECONDS.get(params.encoder.label(), 0.1) * siglip_slowness(params)
    return seconds * count_photographs(w.part)


def translation_cost(w, params):
    return 0 if params.translator.cheap else 0.04 * count_pairs(w.part)


COSTS = {
    "check_photographs": lambda w, params: 0.003 * count_photographs(w.part),
    "translate_part": translation_cost,
    "translate_borrowed": lambda w, params: 0.05 * count_pairs("borrowed"),
    "translate_test_set": lambda w, params: 0.05 * count_pairs(w.test_set),
    "encode_part": encoding_cost,
    "encode_tokens": lambda w, params: VISION_SECONDS * count_photographs(w.split),
    "encode_pairs": lambda w, params: VISION_SECONDS * count_tuned_photographs(w, params.max_pairs),
    "encode_words": lambda w, params: 0.06 * siglip_slowness(params) * count_words_roughly(w),
    "gather_text": lambda w, params: 1e-5 * params.words,
    "train_skipgram": lambda w, params: 1e-7 * params.settings.words * params.width,
    "train_cell": training_cost,
    "tune_cell": tuning_cost,
    "train_model": lambda w, params: 0.01 * count_pairs(*training_parts(w)),
    "decode_model": lambda w, params: 0.01 * count_photographs(*splits_of(w)),
    "decode_cell": decoding_cost,
    "decode_tuned": lambda w, params: 2.9 * count_photographs(*splits_of(w)),
    "draft_captions": lambda w, params: 3.5 * count_photographs(scored_part(w)),
    "score_system": lambda w, params: 0.003 * count_photographs(*splits_of(w)),
    "score_meteor": lambda w, params: 14,
    "write_report": lambda w, params: 3,
}


def timed_job(folder, job):
    """The job as the display takes it."""
    kind = folder.parent.name
    wildcards, params = job.wildcards, kind in COSTS and job.params
    work = cache(lambda: COSTS[kind](wildcards, params) if kind in COSTS else 0)

    workers = max(1, job.threads // THREADS) if kind == "decode_tuned" else 1

    def cost():
        try:
            return SMALL_JOB_SECONDS + work() / workers
        except Exception:  # mostly a part that is yet to be made. No estimate stops the display.
            return None

    inputs = [job_label(Path(source)) for source in KEYED[str(folder)]]
    is_foreign = kind in ("train_model", "decode_model")
    return TimedJob(job_label(folder), inputs, job.threads, kind, cost, is_foreign)
