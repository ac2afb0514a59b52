"""The words around a feature's name: directions, denials, comparisons, and other quantities."""

from earwitness.evidence.claims.claim import Level

_USUAL = r"(?:normal|typical|usual|expected|average|natural|ordinary|customary|standard|common)"
_NORM = (
    rf"(?:{_USUAL}|norms?|reference|baseline|median|expectations?|par|human|bona ?fide|genuine"
    r"|real|authentic|what)"
)
# The rest of a comparison says what is usual, which is no claim about the recording.
_REST = (
    r"(?:(?! and | but | while | whereas | yet | so | at | with )(?:[^,;:().|\0]|(?<=\d)[.,]\d))*"
)
_AMOUNT = (
    r" (?:[-+~.\d]|about|around|roughly|approx|half"
    r"|(?:a|one|two|three) (?:third|quarter|fifth|tenth))"
)
REAL_SPEECH = (
    r"(?:natural|normal|typical|ordinary|genuine|real|human|authentic|bona ?fide|reference"
    r"|conversational|everyday)(?: \w+)?? (?:speech|voices?|speakers?|talkers?|recordings?|clips?"
    r"|audio|utterances?|material|samples?|sets?|files?|data)"
)

_HIGHER = r"higher|greater|larger|wider|broader|bigger|stronger|louder|brighter|hotter"
_LOWER = r"lower|smaller|narrower|weaker|quieter|tighter"

EMPHASIS = (
    r"\b(?:unusually|abnormally|anomalously|unnaturally|extremely|atypically|exceptionally"
    r"|implausibly)\s$"
)

# Earlier entries win. Phrases that hold a number come first, before numbers are read.
COMPARISONS: tuple[tuple[Level, str], ...] = (
    ("normal", r"neither (?:\w+ )?(?:high|low|elevated|reduced|wide|narrow) nor (?:too )?\w+"),
    (
        "high",
        rf"(?:above|over|exceeds?|exceeding|beyond|overshoots) (?:the |its |an? )?{_NORM}\b{_REST}",
    ),
    ("low", rf"(?:below|under|beneath|short of|undershoots) (?:the |its |an? )?{_NORM}\b{_REST}"),
    ("high", rf"(?:above|exceeds) the (?=-?\d){_REST}"),
    ("low", rf"(?:below|under) the (?=-?\d){_REST}"),
    ("high", r"more (?:frequent|variable|varied|erratic|uneven|widely spread)"),
    ("low", r"less (?:frequent|variable|varied)|steadier|more (?:constant|uniform|stable)"),
    ("high", rf"(?:{_HIGHER})(?= than(?!{_AMOUNT}))"),
    ("low", rf"(?:{_LOWER})(?= than(?!{_AMOUNT}))"),
    (
        "normal",
        rf"(?:with)?in (?:the |its |a )?(?:{_NORM}(?: \w+)? (?:range|limits|bounds|band|span)s?"
        rf"|line with|keeping with|norm){_REST}"
        rf"|(?:with)?in (?:the )?(?:range|limits|bounds|expectations) (?:for|of|seen|found|\w+ed)"
        rf"(?: \w+)?? (?:an? )?(?:{_NORM}|speech){_REST}|within (?:range|limits|bounds|expectations)"
        rf"|inside the {_NORM}{_REST}"
        r"|(?:consistent with|matches|matching|comparable (?:to|with)|similar to|on a par with|like"
        rf"|close to|near|agrees with|fits|characteristic of) (?:that of |the |an? )*{_NORM}\b{_REST}"
        rf"|as much as{_REST}|(?:as|what) (?:\w+ ){{0,2}}expect(?:ed)?{_REST}|as usual"
        rf"|where it should be|as it should be|(?:just|exactly) what{_REST}|standard for",
    ),
)
COMPARED_WITH = (
    rf"(?:rather than|instead of|(?:compared|relative|as opposed) (?:to|with)|by comparison with"
    rf"|against|versus|vs\.?|than(?!{_AMOUNT})){_REST}"
    r"(?: and -?\d[\d.,]*(?: ?k?hz|%)?(?=,))?"
)
REFERENCE_VALUE = (
    rf"(?:{_USUAL}(?<!average)|ref\.?|reference|baseline|norm|median|threshold|normally|typically"
    r"|usually|robust z|z(?: score)?|bona ?fide|genuine)"
    r"(?: (?:median|mean|values?|range|figure|level|speech|would be|is|are|of|near|around|about))*"
    r" ?[:=≈~]? ?(?:is |of )?$"
)
OWN_USUAL_VALUE = rf"\b(?:is|was|remains?|stays?|at|has|of|shows) an? (?:\w+ly )?{_USUAL} $"
IS_REFERENCE = (
    rf" ?(?:(?:is|being|would be) (?:an? |the |more )?{_USUAL}(?: \w+(?<!for) (?:for|in)\b|(?=\)))"
    rf"|(?:in|for) (?:an? |the |most )?{REAL_SPEECH}|(?:typical of|usually|normally|typically)\b)"
)

# The third field: whether the word can only be about a count ("more silence", "varies less").
DIRECTIONS: tuple[tuple[Level, str, bool], ...] = (
    (
        "high",
        rf"high|{_HIGHER}|elevat(?:ed|ion)|wide(?:ned)?|broad(?:ened)?|large|big|raised|increased?"
        r"|inflated|excess(?:ive)?|heightened|boosted|exaggerated|strong|pronounced|enlarged|upward|shifted up(?:wards?)?|↑",
        False,
    ),
    (
        "low",
        rf"low|{_LOWER}|lowered|reduc(?:ed|tion)|narrow(?:ed)?|small|tiny|decreased?|depressed"
        r"|diminished|suppressed|limited|restricted|deep(?:er)?|downward|shifted down(?:wards?)?|weak(?:ened)?|minimal|attenuated"
        r"|negligible|deficient|constrained|subdued|↓",
        False,
    ),
    (
        "normal",
        r"normal(?:ly)?|typical|usual|ordinary|unremarkable|unexceptional|natural|fine"
        r"|(?:(?<=is )|(?<=are )|(?<=about ))average(?! \w*[a-z]{3}(?<!for))",
        False,
    ),
    (
        "high",
        r"more|many|(?:too|so|very|unusually|abnormally) much|frequent(?:ly)?|often|widely",
        True,
    ),
    ("low", r"less|few(?:er)?|little|rare(?:ly)?|infrequent|scarce|sparse|hardly|barely", True),
)
ABNORMAL = (
    r"abnormal|unusual|atypical|anomalous|unnatural|deviates?|stands? out|out of (?:the )?"
    rf"(?:\w+ )?(?:range|ordinary)|outside (?:the |of the |of )?{_NORM}{_REST}"
)
DENIAL = r"not(?! only| just)|no(?!\.| doubt)|never|neither|nor|nothing|without|far from|anything but|rules? out|ruled out(?= an?\b)|free of"
ECHO = r"(?:so|as|nor|neither) (?:is|are|was|does)|likewise|same (?:goes|holds|is true) (?:for|of)|(?:is|are) (?:too|as well)(?=\W*$|,)"
VARIES = r"(?:varies|vary|varied|fluctuat(?:es?|ed)|wanders|swings|moves|changes)"

# Speech in general, as opposed to this recording; and a sentence that only supposes.
GENERAL = (
    rf"(?:^|(?<=, )|(?<=; )|(?<=\bwhereas )|(?<=\bwhile )|(?<=\bbut )|(?<=\balthough ))"
    rf"(?:(?:an? |the |most )?{REAL_SPEECH}(?= [a-z])|in (?:most )?{REAL_SPEECH}"
    r"|(?:adult |most )?(?:men|women|children|(?:fe)?male (?:speakers|voices))|any \w+"
    r"|(?:spoofed|synthetic|fake|vocoded) (?:clips|recordings|voices|utterances)"
    r"|(?:[\w']+ ){1,4}?(?:typically|usually|generally|often|normally|commonly|tends? to) "
    r"(?:have|has|show|exhibit|produce|lie|fall|sit|speak|average|range|leave|give)s?\b)"
    r"|\b(?:if|whether|unless|can (?:take|range)|is defined)\b"
    r"|^(?:in general|generally|by definition|as a rule|typically|usually|normally)\b"
    r"|^(?=[^,;]*\b(?:corresponds? to|for (?:white noise|a pure tone)|(?:usually|often|generally|typically|can|may)"
    r" (?:means?|indicates?|signals?|suggests?|reflects?)|would (?:be expected|indicate|suggest|mean|point)))"
    r"|\b(?:where|while|whereas|although|though) the (?:reference|typical|usual|expected)\b"
    r"|\bthe (?:reference|bona ?fide|typical|usual|expected|normal|population) (?:mean|median|value|range)s? (?:for|of)\b"
    r"|\bthe (?:\w+ )?(?:threshold|cut ?off) (?:for|of|is)\b"
)
THIS_ONE = (
    r"(?<!in )this|in this (?:clip|recording|file|sample|case|one)|here|ours"
    r"|the (?:\w+ )?(?:clip|recording|file|sample|exhibit)"
)

# Numbers that count or name something, and phrases in which a feature's word means something else.
NOT_A_VALUE = (
    r" ?(?:s|secs?|seconds?|ms|milliseconds?|minutes?|frames|samples|times|x|×|bits?|kbps|kbit|bpm"
    r"|years?|semitones?|octaves?|cents|speakers|clips|utterances|features|coefficients|bands"
    r"|channels|points?|mads?|sigmas?|σ|standard deviations?|sds|confiden\w+|sure|certain|chance"
    r"|likely|probability|higher|lower|above|below|more|less|sampl\w+|mono|stereo|audio|hum"
    r"|recording|file|threshold|fft|cut ?off)\b(?! (?:the )?(?:normal|usual|average))"
)
NOISE = (
    r"[-+]?[\d.]+ (?:robust )?(?:standard deviations?|sds|mads?|sigmas?|σ)|"
    r"(?:option|choice|answer|table|figure|section|step|exhibit|item|clip|sample|file|track|page"
    r"|asvspoof|la [etd]|frame) #?\d+\b(?![.,]\d| ?k?hz)"
    r"|(?:over|during|in|across|on|from) (?:the |all |its )?(?:\d+ )?voiced \w+"
    r"|(?:frames? )?(?:quieter than|below|under) -30 ?db(?:fs)?|frame to frame"
    r"|pitch (?:tracker|track|contour|estimator|detector)(?= \w+s )|energy group|band ?limited|mean ± \w+|(?:high|low) quality"
    r"|(?:high|upper|low|formant|narrow|wide|broad) ?band(?!\w| (?:corr|width))"
    r"|(?:high|low|higher|lower|upper) (?:frequenc\w+|pass|end|order)|zero padd\w+"
)
OTHER_QUANTITIES = (
    r"jitter|shimmer|snr|hnr|\w+s? to noise(?: ratio)?|formants?|f[1-4]|duration|length"
    r"|sampl(?:e|ing) rate|(?:re)?sampled|bit ?rate|confidence|probability|likelihood|risk|tempo"
    r"|(?:speak|speech|error|articulation)\w* rate|\w+ score|reverb\w* time|rt60|peak(?: \w+)?"
    r"|dc offset|hum|noise(?: floor| level)?|quality|accuracy|eer|hop|fft|window|crest factor"
    r"|spectral (?:tilt|flux|slope|contrast|entropy|kurtosis|skewness)|dynamic range|age"
    r"|(?:maximum|minimum|max|min|highest|lowest) (?:pitch|f0)|delta \w+|unvoiced|pauses?"
)
