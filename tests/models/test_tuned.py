"""The tuned recipe's parts, each against transformers and peft used in the plain way."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForImageTextToText

from didascalia import DidascaliaError
from didascalia.data.sources.scenes import Scene
from didascalia.models.captioner import Captioner
from didascalia.models.confidence import Generated
from didascalia.models.encoders.encoder import Encoder
from didascalia.models.interface import build
from didascalia.models.kinds import kind_of, with_preset
from didascalia.models.loop import generate_batches
from didascalia.models.vlm import train
from didascalia.models.vlm.beam import beam_search
from didascalia.models.vlm.chat import ONE_TILE, chat_prompt, load_processor
from didascalia.models.vlm.language_model import LanguageModel
from didascalia.models.vlm.neighbours import Neighbours, tidy
from didascalia.models.vlm.network import SIDE, load_network
from didascalia.models.vlm.recipe import TunedRecipe, TuningSettings, VisionSettings
from didascalia.models.vlm.smolvlm import SmolVlm
from didascalia.models.vlm.vision import VisionEncoder
from didascalia.settings.schema import validate
from support.models import tiny_siglip
from support.vlms import FAMILIES, tiny_vlm

CPU = torch.device("cpu")
PICTURES = [Scene.named(str(number)).draw().resize((SIDE, SIDE)) for number in range(2)]
QUESTIONS = ["Caption.", "Similar: A dog. Caption."]


def loaded(name, trained=True):
    """Our language model, with a random adapter, and the pictures' tokens."""
    network = load_network(name, None, CPU)
    torch.manual_seed(0)
    model, settings = LanguageModel(network, 4), VisionSettings(name=name, int8=False)
    vision = Encoder(settings, CPU, VisionEncoder(settings, network))
    for weight in model.adapter.weights().values() if trained else ():
        torch.nn.init.normal_(weight, std=0.2)
    return model, vision.run([*map(vision.preprocess, PICTURES)])


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_vlm(tmp_path_factory.mktemp("vlm"))


@pytest.mark.parametrize("family", FAMILIES)
def test_peft_loads_the_adapter_and_gives_the_same_losses_and_captions(family):
    from peft import PeftModel

    name = tiny_vlm(Path("base"), family)
    model, images = loaded(name)
    model.adapter.save(Path("adapter"), name, None, model.start_token)
    prefixes = [*map(model.read, images, QUESTIONS)]
    captions = [[model.encode("A red cat."), model.encode("Two")], [model.encode("A blue dog.")]]
    plain = PeftModel.from_pretrained(AutoModelForImageTextToText.from_pretrained(name), "adapter")
    is_ours = isinstance(model.network.module, SmolVlm)
    assert is_ours == (family == "idefics3")
    processor, losses, greedy = load_processor(name, None), [], []
    for picture, question, alternatives in zip(PICTURES, QUESTIONS, captions, strict=True):
        prompt = chat_prompt(processor, question)
        inputs = processor(text=prompt, images=picture, return_tensors="pt", **ONE_TILE[family])
        length = inputs.input_ids.shape[1]
        for caption in alternatives:
            tokens = torch.cat([inputs.input_ids, torch.tensor([caption])], 1)
            logits = plain(input_ids=tokens, pixel_values=inputs.pixel_values).logits
            targets = torch.tensor([*caption, model.end_token])
            losses.append(cross_entropy(logits[0, length - 1 :], targets, reduction="none"))
        greedy.append(plain.generate(**inputs, max_new_tokens=6)[0, length:].tolist())
    assert torch.allclose(model.losses(prefixes, captions), torch.cat(losses), atol=0.03)
    assert [found[0].words for found in beam_search(model, prefixes, 1, 6)] == greedy


def test_a_question_is_answered_as_by_the_published_model_alone(base):
    model, images = loaded(base)
    plain, processor = AutoModelForImageTextToText.from_pretrained(base), load_processor(base, None)
    questions, expected = ["Is it a red cat?", "Two?"], []
    yes, no = processor.tokenizer.convert_tokens_to_ids(["Y", "N"])
    for question in questions:
        prompt = chat_prompt(processor, question) + " "
        inputs = processor(
            text=prompt, images=PICTURES[0], return_tensors="pt", **ONE_TILE["idefics3"]
        )
        logits = plain(**inputs).logits[0, -1]
        expected.append((logits[yes] - logits[no]).item())
    found = model.ask(model.read(images[0], QUESTIONS[1]), questions)
    assert abs(expected[0] - expected[1]) > 0.1
    assert found.tolist() == pytest.approx(expected, abs=0.03)


def slow_search(model, prefix, beam, max_length):
    def log_probs(words):
        steps = len(words) + 1
        tokens = torch.tensor([[model.start_token, *words]])
        positions = prefix.shape[-2] + torch.arange(steps)[None]
        visible = torch.ones(1, steps, prefix.shape[-2] + steps).tril(prefix.shape[-2]).bool()
        logits = model.logits(tokens, positions, visible, model.cache([prefix]))
        return logits[0, -1].log_softmax(0).tolist()

    alive, ended = [([], 0.0)], []
    while len(ended) < beam and len(alive[0][0]) < max_length:
        steps = [(w, t, score + p) for w, score in alive for t, p in enumerate(log_probs(w))]
        steps.sort(key=lambda step: -step[2])
        alive = [([*w, t], score) for w, t, score in steps if t != model.end_token][:beam]
        ended += [(w, s) for w, t, s in steps if t == model.end_token and w and s >= alive[-1][1]]
    return sorted(ended, key=lambda hypothesis: -hypothesis[1])[:beam] or alive[:1]


@torch.no_grad()
def test_the_search_finds_what_a_slow_one_does(base):
    model, images = loaded(base)
    head = model.adapter.head
    head.bias = torch.nn.Parameter(torch.zeros(len(head.weight)))
    head.bias[model.end_token] = 2.5  # so that images end at different steps
    prefixes = [model.read(image, question) for image in images for question in QUESTIONS]
    found = beam_search(model, prefixes, 3, 8)
    assert len({max(len(words) for words, _ in hypotheses) for hypotheses in found}) > 1
    for prefix, hypotheses in zip(prefixes, found, strict=True):
        expected = slow_search(model, prefix, 3, 8)
        assert [words for words, _ in hypotheses] == [words for words, _ in expected]
        assert [s for _, s in hypotheses] == pytest.approx([s for _, s in expected], abs=1e-3)


def test_training_learns_and_a_killed_run_ends_on_the_same_weights(base, monkeypatch):
    changes = {"epochs": 4, "batch_size": 1, "learning_rate": 0.02}
    settings = TuningSettings(**changes)

    def run(file):
        model, images = loaded(base, trained=False)
        pairs = zip(images, ["A cat.", "Two dogs."], strict=True)
        examples = [
            train.Prompted(image, "Caption.", [model.encode(text)]) for image, text in pairs
        ]
        return train.fit(model, examples, examples, settings, 1, Path(file)), model.adapter

    losses, whole = run("whole")
    assert losses[-1][1] < 0.8 * losses[0][1]
    updates = iter(range(3))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(train, "CHECKPOINT_SECONDS", 0)
        patch.setattr(train.Progress, "update", lambda _: next(updates))
        run("killed")
    monkeypatch.setattr(train, "PREFIX_BYTES", 0)  # nor may it matter which prompts are kept
    resumed_losses, resumed = run("killed")
    assert resumed_losses == losses
    assert all(map(torch.equal, whole.weights().values(), resumed.weights().values()))


def test_batches_in_parallel_give_what_they_give_in_turn(base, tmp_path):
    recipe = TunedRecipe(
        base="tuned",
        vlm={"name": base, "rank": 4},
        encoder={"name": tiny_siglip(tmp_path / "siglip")},
        search={"beam": 3, "max_length": 6},
    )
    model, images = loaded(base)
    model.adapter.save(tmp_path, base, None, model.start_token)
    Neighbours(torch.randn(3, 24), ["A cat.", "A dog.", "A cow."]).save(tmp_path)
    tuned = build(recipe, "en", CPU)
    tuned.load(tmp_path)
    tuned.batch_size = 2
    features = torch.randn(13, 1, 24), torch.randn(13, *images.shape[1:]).half()
    in_turn, in_parallel = ([*generate_batches([tuned], [], features, n)] for n in (1, 3))
    assert in_parallel == in_turn
    assert len({each.text for batch in in_parallel for (each,) in batch}) > 6


def test_the_number_of_cores_changes_no_bit_and_the_caller_keeps_its_threads():
    shutil.copytree(Path(__file__).parents[1] / "formats/3", ".", dirs_exist_ok=True)
    model, before = Captioner.load("tuned").model, torch.get_num_threads()
    pictures = [Scene.named(str(number)).draw() for number in range(19)]
    torch.set_num_threads(3)
    try:
        one, three = ([*generate_batches([model], pictures, cores=n)] for n in (1, None))
        assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
    assert one == three
    assert len({each.signals for batch in one for (each,) in batch}) == 19


@pytest.mark.slow
def test_smolvlm_is_read_as_transformers_reads_it_and_int8_stays_close():
    name, question = "HuggingFaceTB/SmolVLM-256M-Instruct", "Is it a red circle?"
    processor = load_processor(name, None)
    inputs = processor(
        text=chat_prompt(processor, question),
        images=PICTURES[0],
        return_tensors="pt",
        do_resize=False,
        **ONE_TILE["idefics3"],
    )
    with torch.no_grad():
        plain = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
        expected = plain(**inputs).logits[0, -1].softmax(0).topk(3)
    for int8, error in ((False, 0.002), (True, 0.1)):
        network, settings = load_network(name, None, CPU), VisionSettings(name=name, int8=int8)
        model = LanguageModel(network, 0, int8)
        tokens = Encoder(settings, CPU, VisionEncoder(settings, network)).encode(PICTURES[:1])
        words = [[word] for word in expected.indices.tolist()]
        with torch.no_grad():
            losses = model.losses([model.read(tokens[0], question)], [words])
        assert torch.allclose((-losses[::2]).exp(), expected.values, atol=error)


def test_loading_leaves_the_callers_random_numbers_and_the_api_takes_the_models_batches(
    monkeypatch,
):
    shutil.copytree(Path(__file__).parents[1] / "formats/3", ".", dirs_exist_ok=True)
    state, sizes = torch.get_rng_state(), []
    captioner = Captioner.load("tuned")
    assert torch.get_rng_state().equal(state)

    def generate(images, vectors, tokens):
        sizes.append(len(vectors))
        return [Generated("A")] * len(vectors)

    monkeypatch.setattr(captioner.model, "generate", generate)
    assert captioner.caption(PICTURES * 10) == ["A"] * 20
    assert sorted(sizes) == [4, 8, 8]


def test_a_caption_that_looks_like_a_mark_stays_text(base):
    model, images = loaded(base)
    assert model.decode(model.encode("a <image> <end> b")) == "a <image> <end> b"
    assert model.prompt("<image>").count(model.image_token) == images.shape[1]


def test_a_training_photograph_is_not_its_own_neighbour():
    vectors = torch.tensor([[1.0, 0], [0.9, 0.1], [0, 1], [-1, 0]])
    neighbours = Neighbours(vectors, ["a", "b", "c", "d"])
    assert neighbours.nearest(vectors[0], 2) == ["a", "b"]
    assert neighbours.nearest(vectors[0], 1, without=0) == ["b"]
    assert len(neighbours.nearest(vectors[0], 9, without=0)) == 3


@pytest.mark.parametrize(
    ("caption", "tidied"),
    [
        ("a dog , running .", "A dog, running."),
        ("a .22 rifle", "A .22 rifle."),
        ("Is it?", "Is it?"),
        ("一只狗", "一只狗"),
    ],
)
def test_captions_are_learnt_in_one_style(caption, tidied):
    assert tidy(caption) == tidied


def test_a_model_of_another_family_is_refused():
    with pytest.raises(DidascaliaError, match=r"a siglip model, which cannot be tuned.*idefics3"):
        load_network(tiny_siglip(Path("siglip")), None, CPU)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"base": "tuned", "decoder": {"width": 64}}, "unknown key `decoder`"),
        ({"base": "tuned", "search": {"consensus": True}}, "search: unknown key `consensus`"),
        ({"base": "aligned", "vlm": {"rank": 4}}, "unknown key `vlm`"),
        ({"base": "tuned", "vlm": {"rnak": 4}}, "Did you mean `rank`"),
    ],
)
def test_a_setting_without_effect_is_refused(recipe, message):
    with pytest.raises(DidascaliaError, match=message):
        validate(kind_of(recipe), with_preset(recipe), "params.yaml")
