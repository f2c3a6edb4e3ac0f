"""Run a Hugging Face translation model on CTranslate2, telling it the language in its own way."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import ctranslate2
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer

from didascalia.cache.identity import identity
from didascalia.cache.store import computed_cache
from didascalia.data.translation.languages import T5_NAMES, find_tag, same_language
from didascalia.errors import DidascaliaError, some
from didascalia.net import hub
from didascalia.settings.machine import usable_cores
from didascalia.storage.files import damaged, digest, read_json, write_json

MAX_TOKENS = 256
PRECISION = "int8"
NLLB_TAG = re.compile("[a-z]{3}_[A-Z][a-z]{3}")
CONVERSION = 2  # its version; the first could convert a half-downloaded model


class Seq2Seq:
    """A translation model, set up for one pair of languages."""

    def __init__(
        self,
        name: str,
        revision: str | None,
        source: str,
        target: str,
        tag: str | None,
        adapter: Path | None = None,
    ) -> None:
        self.original, self.adapter = str(hub.model_folder(name, revision)), adapter
        self.identity = [hub.identity(name), hub.revisions.get(name), *(identity(adapter) or ())]
        self.tokenizer = hub.pretrained(AutoTokenizer, self.original, None)
        family = hub.pretrained(AutoConfig, self.original, None).model_type
        self.prefix, self.first = steer(name, family, self.tokenizer, source, target, tag)

    @cached_property
    def engine(self) -> tuple[Any, int]:
        """The converted model, and the width of its beam."""
        folder = _converted(_Converter(self.original, self.adapter), self.identity)
        # Batches run side by side, each on one thread, so the cores do not change the rounding.
        workers = int(os.environ.get("OMP_NUM_THREADS") or min(4, usable_cores()))
        engine = ctranslate2.Translator(str(folder), inter_threads=workers, intra_threads=1)
        return engine, read_json(folder / "search.json")["beam"]

    def translate(self, sentences: Sequence[str], default_beam: int = 1) -> list[str]:
        """A translation of each sentence, which does not depend on the other sentences.

        `default_beam` is for a model that asks for no beam of its own.
        """
        tokenizer, (engine, beam) = self.tokenizer, self.engine
        encoded = tokenizer([self.prefix + sentence for sentence in sentences])["input_ids"]
        # Padding changes the rounding, so only sentences of one length share a batch.
        rows_by_length = defaultdict(list)
        for row, token_ids in enumerate(encoded):
            rows_by_length[len(token_ids)].append(row)
        pending: dict[int, Any] = {}
        for rows in rows_by_length.values():
            results = engine.translate_batch(
                [tokenizer.convert_ids_to_tokens(encoded[row]) for row in rows],
                target_prefix=[self.first] * len(rows) if self.first else None,
                beam_size=beam if beam > 1 else default_beam,
                length_penalty=1 if beam > 1 else 0,  # without a penalty, it was right more often
                max_batch_size=128,
                max_decoding_length=MAX_TOKENS,
                disable_unk=True,  # NLLB lacks common Chinese characters, and must find other words
                asynchronous=True,
            )
            pending.update(zip(rows, results, strict=True))
        outputs = (pending[row].result().hypotheses[0] for row in range(len(sentences)))
        written = (tokenizer.convert_tokens_to_ids(tokens[len(self.first) :]) for tokens in outputs)
        return [tokenizer.decode(token_ids, skip_special_tokens=True) for token_ids in written]


def steer(
    name: str, family: str, tokenizer: Any, source: str, target: str, tag: str | None
) -> tuple[str, list[str]]:
    """What makes the model write `target`: a prefix for the input, and a forced first token."""

    def choose(language: str, known: Sequence[str], tag: str | None = None) -> str:
        chosen = tag.strip("<>_") if tag else find_tag(language, known)
        if chosen is None or chosen not in known:
            near = sorted(known, key=lambda code: not same_language(language, code))
            raise DidascaliaError(
                f"{name} does not know the language `{tag or language}`; it knows "
                f"{some(near, 12)}. Choose another `model` for this translator in params.yaml, "
                "or give its `tag`."
            )
        return chosen

    if family == "marian":
        # Its tokenizer names a language or, as in `roa`, a family, whose members it does not list.
        reads = (tokenizer.source_lang or "").split("-")[-1]
        if len(reads) == 2 and not same_language(source, reads):
            raise DidascaliaError(
                f"{name} translates from `{reads}`, and these captions are in `{source}`. "
                "Choose another `model` for this translator in params.yaml."
            )
        if codes := [code.strip("<>") for code in tokenizer.supported_language_codes]:
            return f">>{choose(target, codes, tag)}<< ", []
        if tokenizer.target_lang:
            choose(tag or target, [tokenizer.target_lang])
        return "", []
    if family == "m2m_100":  # NLLB too
        codes = list(getattr(tokenizer, "lang_code_to_token", ()))
        pattern = "__{}__" if codes else "{}"
        codes = codes or [t for t in tokenizer.get_vocab() if t == tag or NLLB_TAG.fullmatch(t)]
        tokenizer.src_lang = choose(source, sorted(codes))
        if tag and same_language(target, tag) and not find_tag(target, [tag]):
            raise DidascaliaError(
                f"The translator's `tag: {tag}` writes {target} in another script. Remove the tag "
                "from params.yaml, or name the script in the language's code, as in zh-Hans."
            )
        tokenizer.tgt_lang = choose(target, sorted(codes), tag)
        return "", [pattern.format(tokenizer.tgt_lang)]
    if family == "t5":
        choose(source, ["en"])
        return f"translate English to {tag or T5_NAMES[choose(target, [*T5_NAMES])]}: ", []
    raise DidascaliaError(
        f"{name} is a {family} model. Choose an Opus-MT, NLLB, M2M100 or T5 model in params.yaml."
    )


class _Converter(ctranslate2.converters.TransformersConverter):
    def __init__(self, original: str, adapter: Path | None) -> None:
        super().__init__(original)
        self.adapter, self.beam = adapter, 1

    def load_model(self, model_class: Any, name: str, **options: Any) -> Any:
        # Opus-MT and NLLB are published as pickles, of which this reads the tensors and no code.
        model = hub.pretrained(model_class, name, None, weights_only=True)
        self.beam = model.generation_config.num_beams or 1
        if self.adapter:
            merge_adapter(model, self.adapter)
        return model

    def load_tokenizer(self, tokenizer_class: Any, name: str, **options: Any) -> Any:
        tokenizer = hub.pretrained(tokenizer_class, name, None)
        # M2M100's languages lie beyond its listed vocabulary, where the converter does not look.
        tokenizer.add_tokens([*getattr(tokenizer, "lang_token_to_id", ())], special_tokens=True)
        return tokenizer


def merge_adapter(model: Any, file: Path) -> None:
    """Add to each layer's weight the product of its two thin matrices."""
    try:
        stored = load_file(file)
        for name in {key.rpartition(".")[0] for key in stored}:
            model.get_submodule(name).weight.data += stored[f"{name}.up"] @ stored[f"{name}.down"]
    except (SafetensorError, AttributeError, KeyError, RuntimeError) as error:
        raise damaged(file, error) from None


def _converted(converter: _Converter, model: list[str | None]) -> Path:
    engine = ctranslate2.__version__.split(".")[0]
    folder = computed_cache() / "translators" / digest([*model, PRECISION, engine, CONVERSION])[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.rmtree(partial := folder.with_suffix(".part"), ignore_errors=True)
            converter.convert(str(partial), quantization=PRECISION)
            write_json(partial / "search.json", {"beam": converter.beam})
            partial.rename(folder)
    return folder
