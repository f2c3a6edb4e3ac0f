"""From a language code to a translation model, its language tag and a Wikipedia."""

from didascalia.data.text.tokens import base_language
from didascalia.utils.errors import DidascaliaError

NLLB = "facebook/nllb-200-distilled-600M"
# Well-resourced languages with an Opus-MT model of their own to and from English.
OPUS_LANGUAGES = frozenset("ca cs da de es et fi fr hu id it nl ru sv uk".split())
T5_NAMES = {"de": "German", "fr": "French", "ro": "Romanian"}
WIKIPEDIAS = {"nb": "no", "fil": "tl", "yue": "zh_yue"}
NLLB_TAGS = dict(
    entry.split(":")
    for entry in """
    af:afr_Latn ak:aka_Latn am:amh_Ethi ar:arb_Arab as:asm_Beng ast:ast_Latn ay:ayr_Latn
    az:azj_Latn ba:bak_Cyrl be:bel_Cyrl bg:bul_Cyrl bm:bam_Latn bn:ben_Beng bo:bod_Tibt
    bs:bos_Latn ca:cat_Latn ceb:ceb_Latn ckb:ckb_Arab cs:ces_Latn cy:cym_Latn da:dan_Latn
    de:deu_Latn dz:dzo_Tibt ee:ewe_Latn el:ell_Grek en:eng_Latn eo:epo_Latn es:spa_Latn
    et:est_Latn eu:eus_Latn fa:pes_Arab ff:fuv_Latn fi:fin_Latn fil:tgl_Latn fj:fij_Latn
    fo:fao_Latn fr:fra_Latn fur:fur_Latn ga:gle_Latn gd:gla_Latn gl:glg_Latn gn:grn_Latn
    gu:guj_Gujr ha:hau_Latn he:heb_Hebr hi:hin_Deva hr:hrv_Latn ht:hat_Latn hu:hun_Latn
    hy:hye_Armn id:ind_Latn ig:ibo_Latn is:isl_Latn it:ita_Latn ja:jpn_Jpan jv:jav_Latn
    ka:kat_Geor ki:kik_Latn kk:kaz_Cyrl km:khm_Khmr kn:kan_Knda ko:kor_Hang ku:kmr_Latn
    ky:kir_Cyrl lb:ltz_Latn lg:lug_Latn ln:lin_Latn lo:lao_Laoo lt:lit_Latn lv:lvs_Latn
    mg:plt_Latn mi:mri_Latn mk:mkd_Cyrl ml:mal_Mlym mn:khk_Cyrl mr:mar_Deva ms:zsm_Latn
    mt:mlt_Latn my:mya_Mymr nb:nob_Latn ne:npi_Deva nl:nld_Latn nn:nno_Latn no:nob_Latn
    ny:nya_Latn oc:oci_Latn om:gaz_Latn or:ory_Orya pa:pan_Guru pl:pol_Latn ps:pbt_Arab
    pt:por_Latn qu:quy_Latn rn:run_Latn ro:ron_Latn ru:rus_Cyrl rw:kin_Latn sa:san_Deva
    sc:srd_Latn scn:scn_Latn sd:snd_Arab sg:sag_Latn si:sin_Sinh sk:slk_Latn sl:slv_Latn
    sm:smo_Latn sn:sna_Latn so:som_Latn sq:als_Latn sr:srp_Cyrl ss:ssw_Latn st:sot_Latn
    su:sun_Latn sv:swe_Latn sw:swh_Latn ta:tam_Taml te:tel_Telu tg:tgk_Cyrl th:tha_Thai
    ti:tir_Ethi tk:tuk_Latn tl:tgl_Latn tn:tsn_Latn tr:tur_Latn ts:tso_Latn tt:tat_Cyrl
    tw:twi_Latn ug:uig_Arab uk:ukr_Cyrl ur:urd_Arab uz:uzn_Latn vec:vec_Latn vi:vie_Latn
    wo:wol_Latn xh:xho_Latn yi:ydd_Hebr yo:yor_Latn yue:yue_Hant zh:zho_Hans zu:zul_Latn
    zh-Hant:zho_Hant zh-TW:zho_Hant
    """.split()
)


def nllb_tag(language: str) -> str | None:
    """Such as `swh_Latn` for `sw`."""
    return NLLB_TAGS.get(language) or NLLB_TAGS.get(base_language(language))


def tags_for(language: str) -> list[str]:
    """What models may call a language: `it`, `ita_Latn` or `ita`."""
    long = nllb_tag(language)
    return [base_language(language), *([long, long[:3]] if long else [])]


def default_model(source: str, target: str) -> str:
    """Opus-MT where it has a good model for the pair, and otherwise NLLB."""
    pair = base_language(source), base_language(target)
    if "en" in pair and OPUS_LANGUAGES.intersection(pair):
        return "Helsinki-NLP/opus-mt-{}-{}".format(*pair)
    for language in (source, target):
        if nllb_tag(language) is None:
            raise DidascaliaError(
                f"No translator is known for the language code `{language}`. Use its two-letter "
                "ISO 639-1 code if it has one. Otherwise give it a `translator` with a `model` "
                "and a `tag`, or existing captions, under `languages` in params.yaml."
            )
    return NLLB


def wikipedia_name(language: str) -> str:
    """Such as `itwiki` for `it`."""
    code = base_language(language)
    return f"{WIKIPEDIAS.get(code, code)}wiki"
