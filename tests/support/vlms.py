"""Vision-language models of the real architectures, with random weights and a few letters."""

import string

import torch
import transformers
from tokenizers import Tokenizer, decoders, models

TEMPLATE = (
    "{% for message in messages %}User:{% for part in message['content'] %}"
    "{{ part['text'] if part['type'] == 'text' else '<image>' }}{% endfor %}<end>\n{% endfor %}A:"
)
SIZE = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 4}
VISION = SIZE | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}


def tiny_vlm(folder, family="idefics3", template=TEMPLATE):
    letters = {letter: n for n, letter in enumerate(string.ascii_letters + " .,:?\n<>")}
    plain = Tokenizer(models.BPE(letters, [], unk_token="?"))
    plain.decoder = decoders.Fuse()
    marks = {"image_token": "<image>", "global_image_token": "<global-img>"}
    marks |= {"start_image_token": "<img>", "end_image_token": "</img>"}
    marks |= {"context_image_token": "<image>", "video_token": "<video>"}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=plain, eos_token="<end>", pad_token="<pad>", extra_special_tokens=marks
    )
    processor, make_config = FAMILIES[family](tokenizer, template)
    text = SIZE | {"model_type": "llama", "num_hidden_layers": 2, "num_key_value_heads": 2}
    text |= {"vocab_size": len(tokenizer), "initializer_range": 0.3, "bos_token_id": None}
    text |= {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    config = make_config(text_config=text, image_token_id=tokenizer.image_token_id)
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def _idefics3(tokenizer, template):
    side = {"longest_edge": 32}
    images = transformers.Idefics3ImageProcessor(size=side, max_image_size=side)
    processor = transformers.Idefics3Processor(images, tokenizer, 4, template)
    pad = {"pad_token_id": tokenizer.pad_token_id}
    return processor, lambda **rest: transformers.Idefics3Config(
        vision_config=VISION, scale_factor=2, **pad, **rest
    )


def _llava(tokenizer, template):
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.LlavaProcessor(
        images, tokenizer, 8, "default", template, num_additional_image_tokens=1
    )
    vision = VISION | {"model_type": "clip_vision_model"}
    return processor, lambda image_token_id, **rest: transformers.LlavaConfig(
        vision_config=vision, image_token_index=image_token_id, **rest
    )


def _internvl(tokenizer, template):
    images = transformers.GotOcr2ImageProcessor(size={"height": 32, "width": 32})
    videos = transformers.InternVLVideoProcessor()
    processor = transformers.InternVLProcessor(images, tokenizer, videos, 4, template)
    return processor, lambda **rest: transformers.InternVLConfig(
        vision_config=VISION, image_seq_length=4, **rest
    )


FAMILIES = {"idefics3": _idefics3, "llava": _llava, "internvl": _internvl}
