"""Skip-gram vectors by gensim."""

import gzip
from pathlib import Path

from gensim.models import Word2Vec

from didascalia.data.embeddings import text as unpaired
from didascalia.data.embeddings.settings import SkipGramSettings
from didascalia.data.text.tokens import tokenize
from didascalia.errors import DidascaliaError
from didascalia.progress import log
from didascalia.storage.files import write_json

FILE, RECORD = "vectors.bin", "text.json"


def train_skipgram(
    output: Path, text: Path, language: str, width: int, settings: SkipGramSettings
) -> None:
    """Learn a vector for each frequent word of the text."""
    tokens = output / "tokens.txt"  # tokenised once, then streamed by gensim without the GIL
    with (
        gzip.open(text / unpaired.FILE, "rt", encoding="utf-8") as lines,
        tokens.open("wb") as file,
    ):
        file.writelines(" ".join(tokenize(line, language)).encode() + b"\n" for line in lines)
    model = Word2Vec(
        sg=1,
        vector_size=width,
        window=settings.window,
        negative=settings.negative,
        min_count=settings.min_count,
        max_final_vocab=settings.max_vocabulary,
        seed=1,
        workers=1,  # with more, no two runs agree
    )
    model.build_vocab(corpus_file=str(tokens))
    if not len(model.wv):
        raise DidascaliaError(
            f"No word of the {language} text is seen {settings.min_count} times. "
            "Give it more text, or lower `skipgram.min_count` in params.yaml."
        )
    rate = [
        model.alpha + (model.min_alpha - model.alpha) * e / settings.epochs
        for e in range(settings.epochs + 1)
    ]
    for epoch in range(settings.epochs):
        log.info(f"epoch {epoch + 1} of {settings.epochs}, {model.corpus_total_words:,} words")
        model.train(
            corpus_file=str(tokens),
            total_words=model.corpus_total_words,
            epochs=1,
            start_alpha=rate[epoch],
            end_alpha=rate[epoch + 1],
        )
    model.wv.save_word2vec_format(str(output / FILE), binary=True)
    write_json(output / RECORD, {"words_read": model.corpus_total_words})
    tokens.unlink()
