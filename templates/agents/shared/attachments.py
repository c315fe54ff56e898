"""Files in a user's message. The model is told of one that it cannot read, and answers without it."""

import base64

from ag_ui.core import ContentPart, DataSource, DocumentPart, ImagePart, TextPart

IMAGES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
DOCUMENTS = {
    "application/msword",
    "application/pdf",
    "application/vnd.ms-excel",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "text/csv",
    "text/html",
    "text/markdown",
}
# Bedrock's limits.
MAX_IMAGE_BYTES = 3_750_000
MAX_DOCUMENT_BYTES = 4_500_000


def readable(content: str | list[ContentPart]) -> str | list[ContentPart]:
    if isinstance(content, str):
        return content if content.strip() else "(an empty message)"
    parts = [new for part in content for new in _readable(part)]
    return parts or readable("")


def _readable(part: ContentPart) -> list[ContentPart]:
    if isinstance(part, TextPart):
        return [part] if part.text.strip() else []
    name = part.metadata.get("filename") if isinstance(part.metadata, dict) else None
    label = f"Attached: {name if isinstance(name, str) else part.type}"
    if file := _file(part.source):
        # Bedrock wants text beside a document, and takes hardly any file name as its name.
        return [TextPart(text=f"[{label}]"), file]
    return [TextPart(text=f"[{label}. You cannot read it, because of its type or size. Say so.]")]


def _file(source: object) -> ContentPart | None:
    # A URL is never fetched: that would let a user aim requests from inside the agent's network.
    if not isinstance(source, DataSource):
        return None
    try:
        data = base64.b64decode(source.value)
    except ValueError:
        return None
    kind = source.mime_type.partition(";")[0].strip().lower().replace("image/jpg", "image/jpeg")
    if kind in IMAGES and 0 < len(data) <= MAX_IMAGE_BYTES:
        return ImagePart(source=_source(data, kind))
    is_text = kind.startswith("text/") or kind.endswith(("json", "xml", "yaml"))
    if (kind in DOCUMENTS or is_text) and 0 < len(data) <= MAX_DOCUMENT_BYTES:
        # LangChain warns of a document with no name. `converse.py` gives each its final one.
        named = {"filename": "document"}
        return DocumentPart(source=_source(data, kind if kind in DOCUMENTS else "text/plain"), metadata=named)
    return None


def _source(data: bytes, kind: str) -> DataSource:
    return DataSource(value=base64.b64encode(data).decode(), mime_type=kind)
