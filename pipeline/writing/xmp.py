"""A caption in an XMP document, as IPTC's alt text and as the description."""

from lxml import etree

from ..errors import UserError

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
LANG = "{http://www.w3.org/XML/1998/namespace}lang"
DEFAULT = "x-default"  # the language of the text that a program shows when it knows no better
FIELDS = (
    ("Iptc4xmpCore", "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/", "AltTextAccessibility"),
    ("dc", "http://purl.org/dc/elements/1.1/", "description"),
)
EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{RDF[1:-1]}">
</rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()


def with_caption(
    document: bytes, caption: str, lang: str, *, default: bool, overwrite: bool
) -> tuple[bytes, list[str]]:
    """The document with the caption in it, and the fields that kept a text of their own.

    With `default`, the caption's language is also that of the text which names no language.
    """
    tree = _parse(document if document.strip() else EMPTY)
    before, kept = etree.tostring(tree), []
    for prefix, namespace, name in FIELDS:
        texts = _texts(next(tree.iter(f"{RDF}RDF")), prefix, namespace, name)
        if not _set(texts, caption, lang, default, overwrite):
            kept.append(name)
    if etree.tostring(tree) == before:
        return document, kept
    return etree.tostring(tree, encoding="utf-8") + b"\n", kept


def _parse(document: bytes) -> etree._ElementTree:
    try:
        parser = etree.XMLParser(resolve_entities=False)
        tree = etree.fromstring(document, parser).getroottree()
    except etree.XMLSyntaxError as error:
        raise UserError(f"it is not XMP ({error.msg})") from error
    if tree.docinfo.doctype or next(tree.iter(f"{RDF}RDF"), None) is None:
        raise UserError("it is XML, but not XMP")
    return tree


def _texts(rdf: etree._Element, prefix: str, namespace: str, name: str) -> etree._Element:
    """The field's list of texts by language. It is made if there is none."""
    tag, groups = f"{{{namespace}}}{name}", rdf.findall(f"{RDF}Description")
    field = rdf.find(f"{RDF}Description/{tag}")
    if field is None:
        group = next((group for group in groups if tag in group.attrib), None)
        if group is None:  # all of a document's groups must be about the same thing
            about = groups[0].get(f"{RDF}about", "") if groups else ""
            group = _add(rdf, f"{RDF}Description", {prefix: namespace})
            group.set(f"{RDF}about", about)
        field = _add(group, tag)
        field.text = group.attrib.pop(tag, None)
    texts = field.find(f"{RDF}Alt")
    if texts is None:
        if field.find("*") is not None:
            raise UserError(f"its {name} is not a text by language")
        # Some programs write a plain text, in the element or in an attribute.
        plain, field.text = field.text, None
        texts = _add(field, f"{RDF}Alt")
        if plain and plain.strip():
            _add_text(texts, field.attrib.pop(LANG, DEFAULT)).text = plain
    return texts


def _set(texts: etree._Element, caption: str, lang: str, default: bool, overwrite: bool) -> bool:
    """False if a text stands in the way."""
    items = {item.get(LANG, DEFAULT).lower(): item for item in texts.findall(f"{RDF}li")}
    filled = {code: item.text for code, item in items.items() if (item.text or "").strip()}
    # The default text is a copy of one language's text, or else the only one of its language.
    copies = [code for code, text in filled.items() if text == filled.get(DEFAULT)]
    unclaimed = DEFAULT not in filled or copies == [DEFAULT]
    codes = [lang, DEFAULT] if lang.lower() in copies or (default and unclaimed) else [lang]
    if not overwrite and any(filled.get(code.lower(), caption) != caption for code in codes):
        return False
    for code in codes:
        item = items[code.lower()] if code.lower() in items else _add_text(texts, code)
        try:
            item.text = caption
        except ValueError as error:
            raise UserError("its caption has a control character, which XMP cannot hold") from error
    return True


def _add_text(texts: etree._Element, lang: str) -> etree._Element:
    item = _add(texts, f"{RDF}li")
    item.set(LANG, lang)
    if lang == DEFAULT:  # XMP wants it first
        texts.insert(0, item)
    return item


def _add(parent: etree._Element, tag: str, prefixes: dict | None = None) -> etree._Element:
    """A last child, on a line of its own."""
    parent.text = parent.text or "\n"
    child = etree.SubElement(parent, tag, nsmap=prefixes)
    child.tail = "\n"
    return child
