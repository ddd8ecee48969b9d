"""What the server says about itself, in /frontend/settings and in /spec."""

from typing import Any

from nmt_cli.server.files import EXTENSIONS
from nmt_cli.server.requests import MAX_ALTERNATIVES
from nmt_cli.text.languages import Languages, english_name

Json = dict[str, Any]

# Clients cut their text to this length, which fits into a body even as JSON's longest escapes.
# LibreTranslate's -1 for no limit would make GNOME Dialect 2.1 refuse all text.
_CHARACTER_LIMIT = 80_000
_TYPING_PAUSE_MILLISECONDS = 500


def frontend_settings(default: Languages, has_key: bool) -> Json:
    return {
        "apiKeys": has_key,
        "charLimit": _CHARACTER_LIMIT,
        "filesTranslation": True,
        "frontendTimeout": _TYPING_PAUSE_MILLISECONDS,
        "keyRequired": has_key,
        "language": {
            side: {"code": code, "name": english_name(code)}
            for side, code in default._asdict().items()
        },
        "suggestions": False,
        "supportedFilesFormat": EXTENSIONS,
    }


def spec() -> Json:
    """Describes the routes in Swagger 2.0. Clients know a server by the title."""
    text = _field("q", "The text. Several make a list.")
    source = _field("source", "A language's code, or auto.")
    target = _field("target", "A language's code.")
    key = _field("api_key", "The server's key, if it has one.", required=False)
    format = _field("format", "What the text is.", required=False, enum=["text", "html"])
    alternatives = _field(
        "alternatives",
        "How many further translations to give.",
        required=False,
        type="integer",
        minimum=0,
        maximum=MAX_ALTERNATIVES,
    )
    file = _field("file", "The file. Its extension tells its format.", type="file")
    name = _field("filename", "The end of translatedFileUrl.") | {"in": "path"}
    translation = "translatedText, and any alternatives, detectedLanguage and warnings."
    paths = {
        "/translate": _post(translation, text, source, target, format, alternatives, key),
        "/translate_file": _post("translatedFileUrl, and any warnings.", file, source, target, key),
        "/download_file/{filename}": _get("The translated file.", name),
        "/detect": _post("A list with one language and its confidence, from 0 to 100.", text, key),
        "/languages": _get("A list of languages, each with its code, name and targets."),
        "/frontend/settings": _get("The limits, the file formats, and whether a key is needed."),
        "/health": _get("The status, which is ok."),
    }
    about = "LibreTranslate's API, as nmt serves it."
    info = {"title": "LibreTranslate", "description": about, "version": "1"}
    return {"swagger": "2.0", "info": info, "produces": ["application/json"], "paths": paths}


def _field(name: str, description: str, **details: Any) -> Json:
    usual = {"in": "formData", "type": "string", "required": True}
    return {"name": name, "description": description} | usual | details


def _get(answer: str, *parameters: Json) -> Json:
    return {"get": _operation(answer, parameters)}


def _post(answer: str, *parameters: Json) -> Json:
    return {"post": _operation(answer, parameters) | {"consumes": ["multipart/form-data"]}}


def _operation(answer: str, parameters: tuple[Json, ...]) -> Json:
    failure = {"description": "An object whose error says what is wrong."}
    responses = {"200": {"description": answer}, "default": failure}
    return {"parameters": list(parameters), "responses": responses}
