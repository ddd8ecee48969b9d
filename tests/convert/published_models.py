"""Small random models of the published families, in files laid out as their publishers' are."""

import json

import sentencepiece
import torch

from nmt_cli.data.grammar import generate_pairs

ENGLISH, GERMAN = map(list, zip(*generate_pairs(200), strict=True))
OTHER_SCRIPTS = ["Собака видит мяч.", "狗看见球。", "الكلب يرى الكرة", "कुत्ता गेंद देखता है"]
PIECES = 160

_BART_SHAPE = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 1,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "decoder_start_token_id": 2,
}
# The heads are together narrower than the model, as in Flan-T5.
_T5_SHAPE = {"d_model": 32, "d_kv": 8, "num_heads": 3, "d_ff": 48, "num_layers": 2}


def save_t5(folder):
    from transformers import T5Config, T5ForConditionalGeneration

    prompts = {
        f"translation_en_to_{code}": {"prefix": f"translate English to {name}: "}
        for code, name in (("de", "German"), ("fr", "French"))
    }
    _train_segmenter(folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    _write(folder / "tokenizer_config.json", tokenizer_class="T5Tokenizer", extra_ids=0)
    config = T5Config(
        **_T5_SHAPE, vocab_size=PIECES + 8, decoder_start_token_id=0, task_specific_params=prompts
    )
    _save(T5ForConditionalGeneration, config, folder)


def save_madlad(folder):
    """Gated and untied. It starts from <unk>, and its tags are in its SentencePiece model."""
    from transformers import T5Config, T5ForConditionalGeneration

    tags = ["<2de>", "<2en>", "<2fr>", "<2zh_Hant>", "<2translate>"]
    _train_segmenter(folder / "spiece.model", user_defined_symbols=tags)
    _write(folder / "tokenizer_config.json", tokenizer_class="T5Tokenizer", extra_ids=0)
    ids = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    form = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    config = T5Config(**_T5_SHAPE, **ids, **form, num_decoder_layers=1, vocab_size=PIECES)
    _save(T5ForConditionalGeneration, config, folder, is_tied=False)


def save_m2m_100(folder):
    """Its vocab.json numbers the pieces in an order of its own."""
    from transformers import M2M100Config, M2M100ForConditionalGeneration
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

    pieces = _train_segmenter(folder / "sentencepiece.bpe.model", model_type="bpe")
    names = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]
    _write(folder / "vocab.json", **{name: row for row, name in enumerate(names)})
    tags = [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    _write_tags(folder, "M2M100Tokenizer", tags)
    config = M2M100Config(**_BART_SHAPE, vocab_size=len(names) + len(tags) + 8)
    _save(M2M100ForConditionalGeneration, config, folder)


def save_nllb(folder):
    """Its tokenizer.json gives the ids of its tags."""
    from transformers import M2M100Config, M2M100ForConditionalGeneration, NllbTokenizer
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    _train_segmenter(folder / "sentencepiece.bpe.model", model_type="bpe")
    tokenizer = NllbTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(FAIRSEQ_LANGUAGE_CODES, special_tokens=True)
    tokenizer.save_pretrained(folder)
    (folder / "README.md").write_text('---\nlicense: "cc-by-nc-4.0"\n---\n# A model\n')
    config = M2M100Config(**_BART_SHAPE, vocab_size=PIECES + len(FAIRSEQ_LANGUAGE_CODES) + 4)
    _save(M2M100ForConditionalGeneration, config, folder)


def save_mbart_50(folder):
    from transformers import MBartConfig, MBartForConditionalGeneration
    from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES

    _train_segmenter(folder / "sentencepiece.bpe.model")
    _write_tags(folder, "MBart50Tokenizer", FAIRSEQ_LANGUAGE_CODES)
    size = PIECES + len(FAIRSEQ_LANGUAGE_CODES) + 2
    config = MBartConfig(**_BART_SHAPE, vocab_size=size, forced_eos_token_id=None)
    _save(MBartForConditionalGeneration, config, folder)


SAVERS = {
    "t5": save_t5,
    "madlad": save_madlad,
    "m2m_100": save_m2m_100,
    "nllb": save_nllb,
    "mbart_50": save_mbart_50,
}


def _train_segmenter(path, **settings):
    text = [*ENGLISH, *GERMAN, *OTHER_SCRIPTS, "translate English to German, French:"]
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(text),
            model_writer=file,
            vocab_size=PIECES,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **settings,
        )
    return sentencepiece.SentencePieceProcessor(str(path)).id_to_piece(list(range(PIECES)))


def _write(path, **content):
    path.write_text(json.dumps(content))


def _write_tags(folder, tokenizer_class, tags):
    _write(folder / "tokenizer_config.json", tokenizer_class=tokenizer_class)
    _write(folder / "special_tokens_map.json", additional_special_tokens=tags)


@torch.no_grad()
def _save(kind, config, folder, is_tied=True):
    """The weights are large enough for a wrong position, scale or bias to move the scores."""
    torch.manual_seed(0)
    model = kind(config)
    if not is_tied:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for name, tensor in model.state_dict().items():
        if tensor.dim() == 1:
            tensor += 0.1 * torch.randn_like(tensor)
        elif len(tensor) == config.vocab_size:
            tensor.normal_(std=0.1)  # with larger embeddings, a random model only repeats a piece
        else:
            tensor.normal_(std=1 if "relative" in name else 0.3)
    model.save_pretrained(folder)
