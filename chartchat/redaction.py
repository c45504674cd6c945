"""Masks the passwords of database addresses in text that is printed, stored or sent to a model."""

import re

MASK = "***"

_WRAPPED_URL = re.compile(
    r"""\s*["'`]?(?:(?:export|set)\s+)?(?:[A-Za-z_][\w.]*\s*=\s*)?["'`]?\s*"""
    r"""(?P<url>(?:jdbc:)?[A-Za-z][\w+]+://.*)""",
    re.DOTALL,
)
# A path keeps only one slash of "://".
_URL_USER = re.compile(r"(?<![\w+])[A-Za-z][\w+]{1,40}:/{1,3}[^\s:/]{0,200}:(?!//)")
_PORT_AND_PATH = re.compile(r"\d{1,5}(?:[/?;#](?:[^\s@]*(?!\S)|[^\s@]*=))")
_PORT = re.compile(r"\d{1,5}\W*(?!\S)")
_HOST = re.compile(r"@(?:[\w.-]+|\[[\w:.]+\])(?P<suffix>:\d|/)?")
_BARE_USER_PASSWORD = re.compile(r"(?<![\w.:/@-])([\w.-]{1,200}:)(?![/\\])\S{1,4000}(?=@[\w.-]+(?::\d|/\w))")
_OPTION_NAME = r"(?:password|passwd|pwd|;token)\s?="
_OPTION = re.compile(
    rf"""({_OPTION_NAME}\s?)(?:'[^']*'|"[^"]*"|\{{[^}}]*\}}|[^&;=\n]{{1,200}}(?=[&;][\w ]+=)|[^\s&;]+)""", re.IGNORECASE
)
_URL_OPTION = re.compile(rf"({_OPTION_NAME})([^&;]+)", re.IGNORECASE)
_MAX_PASSWORD_LENGTH = 4000

_registered: dict[str, str] = {}  # a secret with its delimiters, and its masked form


def unwrap_url(text: str) -> str:
    """Return the URL in `text` without surrounding whitespace, quotes or a `NAME=` prefix, or else `text` itself."""
    if not (match := _WRAPPED_URL.fullmatch(text)):
        return text
    quotes = "".join(set(text[: match.start("url")]) & set("\"'`"))
    url = match["url"].rstrip()
    return url.removesuffix(";").rstrip(quotes).rstrip() if quotes else url


def register_secrets(argument: str) -> None:
    """If the whole of `argument` is a URL, mask its secrets from now on, even where their extent is ambiguous."""
    if not _WRAPPED_URL.fullmatch(argument):
        return
    url = unwrap_url(argument)
    for name, value in _URL_OPTION.findall(url):
        _registered[name + value] = name + MASK
    user = _URL_USER.search(url)
    if user and (end := _find_password_end(url, user.end())) and url[end : end + 1] == "@":
        _registered[f":{url[user.end() : end]}@"] = f":{MASK}@"


def mask_passwords(text: str) -> str:
    """Return `text` with *** in place of each password or token that belongs to an address."""
    for secret in sorted(_registered, key=len, reverse=True):
        text = text.replace(secret, _registered[secret])
    parts, position = [], 0
    while user := _URL_USER.search(text, position):
        end = _find_password_end(text, user.end())
        parts.append(text[position : user.end()] + (MASK if end else ""))
        position = end or user.end()
    text = "".join([*parts, text[position:]])
    return _OPTION.sub(rf"\1{MASK}", _BARE_USER_PASSWORD.sub(rf"\1{MASK}", text) if "@" in text else text)


def _find_password_end(text: str, start: int) -> int | None:
    """Return the index after the password that begins at `start`, or None if a port number begins there.

    Pasted passwords contain unescaped spaces, "@", "/" and "#", so the password extends to the last "@" of the line
    that is followed by a host with a port or a path. Without one it ends in the first word that contains an "@".
    """
    line = text[start : start + _MAX_PASSWORD_LENGTH].partition("\n")[0]
    if (next_url := re.search(r"\w+://", line)) and "@" in line[: next_url.start()]:
        line = line[: next_url.start()]
    if _PORT_AND_PATH.match(line):
        return None
    hosts = list(_HOST.finditer(line))
    if qualified := [host for host in hosts if host["suffix"]]:
        return start + qualified[-1].start()
    if _PORT.match(line):
        return None
    word = re.match(r"[^@]*@\S*" if hosts else r"\S+", line)
    return word and start + (word[0].rindex("@") if hosts else word.end())
