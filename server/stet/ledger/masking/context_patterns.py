"""The positions in commands and logs where even a plain word is a secret."""

# Between two words of a command, including a logged argument list: `['deploy', '--token', 'x']`.
_SEPARATOR = r"""(?:[ \t]|\\\n|["'], ?["'])++"""
_SKIPPED_ARGUMENTS = rf"(?:[^\n;&|]|(?<=\\)\n){{0,300}}?{_SEPARATOR}"
_OPERAND = rf"""[^\s;&|<>-][^\s;&|<>]{{0,200}}?{_SEPARATOR}"""
_OPTIONS = rf"(?:-[\w-]{{1,40}}{_SEPARATOR}){{0,9}}+"
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{2,80})"
_QUOTED = r"""[$b]?(?:"(?:[^"\\\n]|\\.){0,4096}"|'[^'\n]{0,4096}')"""
_STDIN_SECRET_READER = (
    r"(?:--password-stdin|--with-token|--passphrase-fd|\bsudo (?:-\w+ ){0,3}-\w*S"
    r"|(?<![\w/])(?:ch|smb)?passwd(?![\w.])|\bsecret (?:set|create|put)\b)"
)
# `me:123/x@host` contains a password, unless the context shows that the number is a port.
_HOST_AND_PORT = (
    r"(?:localhost|[\d.]+|\[[\w:.]*\]|[\w.-]+\.(?:com|org|net|io|dev|local|internal|example))"
    r":\d+[/?]|[^\s/:]+:\d{2,5}/[^\s@]{0,500}(?:(?<=/)@[\w-]+[/%]|\.git@"
    r"|@(?:v?\d+(?:\.\d+){0,2}|latest)(?![\w.]))"
)

# A quoted string as in JSON, or else one shell word such as 'it'\''s'.
VALUE_PATTERN = (
    rf"""(?P<secret>{_QUOTED}(?=[,\]}}])|(?:{_QUOTED}|\\.|[^\s"'`;&|<>()\\])"""
    r"""(?:\\[^"\n]|[^\s"'`;&|<>)\\]|\)(?=\w)|&(?=\w++(?![=\[.-]))"""
    r"""|"(?![,\]})])[^\s"]*+"|'(?![,\]})])[^\s']*+')*+)"""
)

# A program name used as a test, directory or service name: `pytest tests/login -p xdist`.
_MENTION = (
    r"(?:\b(?:pytest|(?:cargo|go) (?:test|build)|mvnw?|gradlew?|tsc|find|grep|rg|journalctl)"
    r"(?: \.(?= )| -(?!exec)[\w-]{1,40}){0,9}+|--name) [\w./:-]{1,200}(?P<mention>)"
)
# For each group of programs, the pattern that precedes a secret in their arguments.
_SECRET_ARGUMENT_PREFIXES = {
    "mysql mariadb 7z unrar": "-p",
    "login sshpass mongo twine useradd usermod cqlsh cypher-shell keychain": f"-p(?:{_SEPARATOR})?",
    "sqlcmd bcp zip unzip ipmitool mosquitto_": f"-P(?:{_SEPARATOR})?",
    "ssh-keygen": f"-[NP]{_SEPARATOR}",
    "signtool": f"/p{_SEPARATOR}",
    "ldap": f"-w{_SEPARATOR}",
    "snmp": f"-[cAX]{_SEPARATOR}",
    "nuget": f"(?:-k|setapikey){_SEPARATOR}",
    "openssl": f"(?:-k{_SEPARATOR}|passwd{_SEPARATOR}{_OPTIONS}|-pass\\w*{_SEPARATOR}pass:)",
    "redis-cli": f"(?:-a|AUTH|auth){_SEPARATOR}",
    "mysqladmin nmcli": f"password{_SEPARATOR}",
    "ngrok": f"(?:add-)?authtoken{_SEPARATOR}",
    "rabbitmqctl": f"(?:add_user|change_password){_SEPARATOR}{_OPERAND}",
    "htpasswd": rf"(?:-(?=\w*n)\w*b\w*|-\w*b\w*{_SEPARATOR}\S+){_SEPARATOR}{_OPERAND}",
    "secret securestring": (
        rf"(?:(?:--value|--secret-string)(?:{_SEPARATOR}|=)|--from-literal[ =][\w.-]+=)"
    ),
    "curl wget": f"(?:-b|--cookie){_SEPARATOR}(?=\\S+=)",
}  # fmt: skip

# (keywords, pattern). A pattern is compiled only if the lowercase text contains one of its
# space-separated keywords. The named groups of a pattern control the redaction:
#   secret     the text to redact; without this group, the VALUE_PATTERN after the match
#   name       an option, variable or key, which must have the name of a secret
#   mention    a false positive, which is consumed and left unchanged
#   prose      the match may be an English sentence
SECRET_PATTERNS = (
    (
        "@",
        rf":\\?/\\?/(?!{_HOST_AND_PORT})[^\s/:]{{0,200}}:"
        r"(?P<secret>[^\s@]{1,500}(?:@[^\s/@]{1,200}|@[^\s.:@]{1,200})*)@",
    ),
    (
        "@",
        r"""(?<![^\s"'=])\w{1,64}:(?!//)(?P<secret>[^\s@"']{1,200})"""
        r"@(?:tcp\(|unix\(|(?!sha)[\w.-]+:\d{2,5}\b)",
    ),
    ("%40", r"(?i)%2F%2F[\w.-]{0,200}%3A(?P<secret>[^\s&]{1,500}?)%40"),
    (
        "authorization",
        r"""(?i)authorization\\?["']?\s?[:=]\s*+(?:\\?b?["']|\[)?"""
        r"(?:(?:bearer|basic|token|digest|bot|ssws|(?:api-?)?key|oauth|negotiate|ntlm) +)?+"
        r"""(?!\w+=\\?"\w)(?P<secret>[^\s"'\\]+)""",
    ),
    ("bearer", r"(?i)\bbearer +(?P<secret>(?=[a-z]*[\d._-])[\w.~+/=-]{8,})"),
    ("cookie", r"""(?i)\bcookie(?:["']: ?["']|: *)(?P<secret>[^\s"'=]+=[^\n"']+)"""),
    (
        "curl http",
        rf"\b(?:curl{_SKIPPED_ARGUMENTS}(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)"
        rf"|https?(?= ){_SKIPPED_ARGUMENTS}(?:-a|--auth))"
        rf"""(?:{_SEPARATOR}|=)?(?P<quote>["'])?(?:[^\s:"']{{0,200}}:(?=[^\s"'])|(?=[^\s:]+:))"""
        r"""(?P<secret>(?(quote)[^\n"']|[^\s"'])+)""",
    ),
    (
        "smb rpcclient lftp",
        rf"\b(?:smb|rpcclient|lftp){_SKIPPED_ARGUMENTS}(?:-[uU] ?|--user[ =])"
        r"""["']?[^\s%,]{1,200}[%,](?P<secret>[^\s"']+)""",
    ),
    (
        "sql rman pdp :thin:",
        r"(?:\b(?:sqlplus|sqlldr|rman|expdp|impdp)\b(?: -\w+| target)* (?:userid=)?|:thin:)"
        r"""["']?\w{1,128}/(?P<secret>[^\s@"']+)""",
    ),
    *(
        (
            programs,
            rf"{_MENTION}|\b(?i:{programs.replace(' ', '|')})(?!\w*\.(?!exe))"
            rf"{_SKIPPED_ARGUMENTS}{prefix}",
        )
        for programs, prefix in _SECRET_ARGUMENT_PREFIXES.items()
    ),
    (
        "login",
        rf"\b(?:(?:cargo|vault|wandb){_SEPARATOR}login|login \S+\s+password){_SEPARATOR}(?!-)",
    ),
    ("secret", rf"\bsecret set{_SKIPPED_ARGUMENTS}(?:-b|--body)(?:{_SEPARATOR}|=)"),
    ("securestring", r"(?i)ConvertTo-SecureString +(?:-\w+ +){0,3}+"),
    (
        "|",
        r"\b(?:echo(?: -[ne]+)?|printf(?: \S*%s\S*)?) +"
        rf"(?=[^\n|]{{1,500}}\|[^\n;&|]{{0,300}}?{_STDIN_SECRET_READER}"
        r"|[^\s:]{1,99}:\S{1,200} ?\| ?base64)",
    ),
    ("<<", rf"{_STDIN_SECRET_READER}[^\n;&|]{{0,300}}?<<(?:< *|-? ?\S+\n|(?= ) +)"),
    (":5432:", r":5432:[^\s:]{1,200}:[^\s:]{1,200}:"),  # a line of .pgpass
    (";pwd=", r"(?<=;)PWD="),
    ("key", r"(?i)\bapi key(?: provided)?: +"),
    (
        "pass identified",
        r"""(?i)\b(?:pass(?:word|phrase)(?: is |[ (])|identified (?:with \w+ )?by )"""
        r"""(?='[^'\s]|"\w+")""",
    ),
    ("auth login", r"""(?:\b(?:\w*[aA]uth=?|login)\()["'][^\n"']{1,200}["'], ?(?=["'])"""),
    ("</", rf"<{_NAME}>(?P<secret>[^<\n]{{1,500}})</"),
    ("value", rf"""["']{_NAME}["'](?:, ?["']value["']: ?| value=)"""),
    # A default value: `getenv("DB_PASSWORD", "x")`, `env.DB_PASSWORD || "x"`.
    ("(", rf"""\(\\?["']{_NAME}\\?["'], ?(?:default=)?\\?(?=["'])"""),
    ("|| ??", rf"""{_NAME}(?:["'][)\]])? ?(?:\|\||\?\?) ?(?=["'])"""),
    # A quoted option argument that is not a script: `-e "DB_PASSWORD=a b"`.
    (
        "=",
        rf"""(?<!\S)-[\w-]{{1,40}}(?<!c)[ =](?P<quote>["']){_NAME}=(?!["'\\])"""
        r"(?P<secret>(?:(?!(?P=quote)|[&; ][\w.\[\]-]{1,80}=).){1,500})",
    ),
    ("= %3d", rf"""{_NAME}(?:["']?\]?(?: +=>? +|=>?)(?!=)|%3[Dd])"""),
    ("-", rf"(?<![\w-])(?P<name>--?[\w-]{{2,80}}){_SEPARATOR}(?:(?!-)|(?<=password )(?=-\w\w))"),
    (
        "set config",
        rf"""(?<!\S)(?:setx?|config(?=(?: -\S+){{0,9}} \S{{1,200}}\.)) +{_OPTIONS}"""
        r"(?:\S{0,200}?\W)??"
        rf"""{_NAME}["']? +(?![-=])""",
    ),
    ("http-basic", rf"\bhttp-basic\.\S{{1,200}} +{_OPERAND}"),
    (":", rf"""{_NAME}(?:\\?["'] ?| (?=: ))?: *(?![:/])\\?(?P<prose>)"""),
    # These words have other uses, so what follows must mix letters and digits.
    (
        "key token secret password salt session login",
        r"(?i)(?<![a-z])(?:(?:api)?key|token|secret|password|salt|session|login)s?(?:_\w{1,30})?"
        r"""(?: is| provided)?["' :=]{1,5}"""
        r"(?P<secret>(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8}[\w+=-]*+)(?![./]\w)",
    ),
)  # fmt: skip

# Matches a name in snake case.
SECRET_NAME_PATTERN = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|mnemonic"
    r"|(?:store|key|db|ssh|require|admin|root|user)_?(?:pass|pwd?)"
    r"|(?:api|access|secret|private|license|account|app|master|signing|encryption|auth"
    r"|subscription)_?key"
    r"|(?:^|_)(?:pass|passcode|creds|auth|pat|sig|signature|otp|jwt|bearer)|_(?:pwd?|dsn))"
    r"(?:_?\d+)?$|(?:secret|password|token)_(?:key|value|access|base|prod)"
    r"|^(?:pypi_token|(?:github|gitlab)_oauth)_"
)
# Boolean flags, special tokens of tokenizers, and lookup keys.
NON_SECRET_NAME_PATTERN = (
    r"^(?:no|show)_|(?:^|_)(?:(?:[be]os|pad|unk|sep)_token|(?:cache|sort|partition|routing)_key)$"
)
# In an uppercase name the keyword may be anywhere, unless a suffix such as `_FILE` shows that the
# value is metadata about a secret.
SECRET_VARIABLE_PATTERN = (
    r"(?:^|_)(?:SECRETS?|PASSWORD|TOKEN|API_KEY)_(?!(?:\w+_)?(?:FILE|PATH|DIR|UR[LI]|ENDPOINT|NAME"
    r"|ID|TYPE|LENGTH|LIMIT|COUNT|SIZE|TTL|TIMEOUT|BUDGET|BACKEND|MIN|MAX)$)|_KEY$|^(?:SECRETS|PW|SALT)$"
)
