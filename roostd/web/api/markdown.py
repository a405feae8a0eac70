"""A reply as a tree of strings and a few tags, so that the page never parses HTML. Pure."""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt
from markdown_it.token import Token

from roost_protocol.client import Json
from roost_protocol.text import plain

Node = str | Json

# The rest of a longer reply is shown as it was written: some texts take quadratic time to parse.
MAX_PARSED_CHARS = 100_000
MAX_DEPTH, MAX_TOKENS = 24, 50_000
TAGS = frozenset(
    {"p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "em", "strong", "s"}
    | {"table", "thead", "tbody", "tr", "th", "td"}
)
_SAFE_LINK = re.compile(r"(https?://|mailto:)[!-~]+", re.IGNORECASE)
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * MAX_DEPTH})
_PARSER.enable(["table", "strikethrough"])


def tree_of(text: str) -> list[Node]:
    text = plain(text)
    parsed, rest = text[:MAX_PARSED_CHARS], text[MAX_PARSED_CHARS:]
    tokens = [part for it in _PARSER.parse(parsed) for part in _parts(it)]
    if len(tokens) > MAX_TOKENS:
        return [_block(text)]
    return _nested(tokens) + ([_block(rest)] if rest else [])


def _parts(token: Token) -> list[Token]:
    return token.children or [] if token.type == "inline" else [token]


def _nested(tokens: Iterable[Token]) -> list[Node]:
    """A tag that is left out hands its children to its parent."""
    levels: list[list[Node]] = [[]]
    for token in tokens:
        if token.nesting < 0:
            levels.pop()
        elif token.nesting == 0:
            levels[-1] += filter(None, [_leaf(token)])
        elif len(levels) <= MAX_DEPTH and (node := _opened(token)):
            levels[-1].append(node)
            levels.append(node["children"])
        else:
            levels.append(levels[-1])
    return levels[0]


def _opened(token: Token) -> Json | None:
    if token.tag == "a":
        return _link(token.attrGet("href"))
    if token.hidden or token.tag not in TAGS:
        return None
    start = token.attrGet("start")
    return _node(token.tag) | ({} if start is None else {"start": start})


def _leaf(token: Token) -> Node:
    match token.type:
        case "fence" | "code_block":
            language = re.match(r"[\w+#.-]{1,32}", token.info.strip(), re.ASCII)
            block = _block(token.content.removesuffix("\n"))
            return block | ({"lang": language[0]} if language else {})
        case "code_inline":
            return _node("code", token.content)
        case "softbreak" | "hardbreak":  # Agents write for a terminal, which keeps their lines.
            return _node("br")
        case "hr":
            return _node("hr")
        case "image":
            label = plain(token.content) or "image"
            return _link(token.attrGet("src"), label) or label
    return plain(token.content)  # An entity can spell a control character.


def _link(href: object, *children: Node) -> Json | None:
    return _node("a", *children) | {"href": href} if _SAFE_LINK.fullmatch(str(href)) else None


def _block(text: str) -> Json:
    return _node("pre", _node("code", text))


def _node(tag: str, *children: Node) -> Json:
    return {"tag": tag, "children": list(children)}
