"""Hides what looks like a secret. `probes.text` passes all text that is shown or cut through here.

Each rule matches what to keep, as group 1, and then the secret. A repeat is bounded unless the match
cannot fail after it, so that time is linear in the text.
"""

import re

HIDDEN = "[hidden]"

# The start of a word that ends in one of these. So `--token-file` and `max_tokens` are not names of secrets.
_NAME = (
    r"[\w.-]{0,60}?(?:token|secret|passw(?:or)?d|passphrase|credentials?|signature|claim_?id|cookie|authz"
    r"|(?:api|access|secret|private|auth|account)key|(?<=[-_?&])(?:key|pass|pwd|sig)|(?<=[-_\"])auth)"
    r"(?:_?\d|_value|_base)?"
)
_START = r"(?<![\w.-])"
_QUOTE = r"\\?[\"']"
# A path, a reference to a variable, a switch or an option: hiding these would hide the fault.
_NO_SECRET = (
    rf"(?!(?:{_QUOTE})?(?:(?:~|\.\.?|/(?-i:[a-z][a-z\d_.-]{{0,40}}))/|\$[({{]|\$(?-i:[A-Z_][A-Z\d_]{{0,60}})\b"
    r"|(?:true|false|yes|no|none|null|undefined|[01]|--?[a-z-]{1,30}|[^\w\\]{1,3})(?:[\s\"'`,;=]|$)))"
)
# After a colon or a space, a sentence may simply go on.
_NO_PROSE = (
    r"(?!(?:is|was|has|and|or|not|to|for|must|needs|requires|required|expected|option|argument|expired|invalid"
    r"|missing|unset|empty|failed|error|permission|command|unbound|cannot)(?:[\s.,:;]|$))"
)
_NO_WORDS = r"(?!(?-i:[A-Za-z][a-z]{0,14} [A-Za-z][a-z]{0,14}(?:[\s.,]|$)|[A-Z]{1,20}:\d{1,5}:))"
_WORD = r"(?:(?![&,;]\w{1,40}=|[,;.)}]{1,3}(?:\s|$)|\\[\"'])[^\s\"'`])+"
_VALUE = rf"(?:(?<=\")(?:[^\"\\\n]|\\[^\"\n])+|(?<=')[^'\n]+|{_WORD})"
_OPEN = rf"{_NO_SECRET}(?:{_QUOTE})?"

# (what the lower-case text must hold for the rule to be tried, the rule)
_NAMES = "token|secret|pass|pwd|key|credential|sig|claim|cookie|auth"
_RULES = (
    ("private key", r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\s\S]+"),
    (
        "auth",
        rf"(authorization(?:{_QUOTE})?[:=] ?(?:{_QUOTE})?(?:basic|token|negotiate) {_NO_SECRET}){_WORD}",
    ),
    ("bearer", rf"(\bbearer {_NO_SECRET}{_NO_PROSE}(?!tokens?\b)){_WORD}"),
    (
        _NAMES,
        rf"({_START}{_NAME}(?:{_QUOTE}\]?)?(?:=|[ \t]{{1,20}}=[ \t]{{0,20}})(?![=?!]=?\s){_OPEN}){_VALUE}",
    ),
    (_NAMES, rf"({_START}{_NAME}(?:{_QUOTE} ?)?:[ \t]{{0,20}}(?!:){_NO_PROSE}{_NO_WORDS}{_OPEN}){_VALUE}"),
    (
        _NAMES,
        rf"({_START}(?:-(?!-(?:no|use|ask)-)|setenv\s{{1,20}}){_NAME}(?:{_QUOTE}, ?|[ \t]{{1,20}}(?![ \t=]))"
        rf"{_NO_PROSE}{_OPEN}){_VALUE}",
    ),
    ("://", r"(://[^/\s:@]{0,200}:)(?!\d{1,5}/|\$[{A-Z])[^\s]{1,300}(?=@[\w\[])"),
    ("://", r"(\b(?:http|ws)s?://)(?!\$)[^/\s:@]{1,300}(?=@)"),
    ("curl", rf"(\s(?:-[a-z]{{0,4}}u ?|--(?:proxy-)?user[ =])[\"']?[^\s:]{{0,100}}:{_NO_SECRET}){_WORD}"),
    ("sshpass|docker login", rf"(\b(?:sshpass|docker login\b.{{0,80}}?) -p ?{_OPEN}){_VALUE}"),
    ("mysql", rf"(\bmysql\b.{{0,80}}? (?-i:-p){_OPEN}){_VALUE}"),
    (r"#\[|>#", rf"(#\[[^\]\s]{{0,300}}\]|>#\d{{1,12}}#\d{{1,12}}#(?=\w)){_WORD}"),  # HTCondor's claim ids
    (
        "eyj|akia|asia|gh._|github_pat|glpat|hf_|sk-|xox",  # tokens that say what they are
        rf"({_START})(?-i:eyJ[\w-]{{10,2000}}\.[\w.-]+|A[KS]IA[A-Z\d]{{16}}\b"
        r"|(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[abp]-)(?=[\w-]{0,40}[A-Z])[\w-]{20,})",
    ),
)
_ANY_HINT = re.compile("|".join(sorted({hint for hint, _ in _RULES})))


def masked(text: str) -> str:
    lower = text.lower()
    if _ANY_HINT.search(lower):  # little text has one, so most programs never compile the rules
        for hint, rule in _RULES:
            if re.search(hint, lower):
                text = re.sub(rule, r"\1" + HIDDEN, text, flags=re.IGNORECASE)
    return text
