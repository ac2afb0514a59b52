"""The names by which people and models call the features.

These are regular expressions over lower-case text in which hyphens and underscores are spaces.
Earlier entries win, so a specific name stands before one that it contains.
"""

SPREAD = (
    r"(?:(?:coefficient|coeff?\.?) of (?:variation|variability)|variation coefficient"
    r"|(?:standard|std\.?|st\.?) ?dev(?:iations?|\.)?|std|sds?|σ|cv|cov|relative spread"
    r"|variabilit(?:y|ies)|variations?|variance|spread|fluctuations?|dispersion|scatter)"
)
MEAN = r"(?:means?|average|avg\.?)"

_SHARE = r"(?:ratio|fraction|share|proportion|percentage|percent|portion|amount|rate)"
_BAND = r"(?:(?:high|upper|top|hf|treble)(?: frequency)? band|highband|4 ?(?:–|to) ?8 ?khz band)"
_HIGH = r"(?:(?:high|upper|hi) freq(?:uency|uencies|\.)?|hf|treble)"
_ROLLOFF = r"(?:(?:spectral|spectrum's|energy) )*rolls? ?off(?: (?:frequency|point))?"
_PITCH = r"(?:fundamental(?: frequency)?|f ?0|pitch)"
_ENVELOPE = r"(?:'s)?(?: envelopes?)?"
_PERCENT = r" ?(?:%|percent|per cent|th percentile)"

NAMES: tuple[tuple[str, str], ...] = (
    (
        "energy_rolloff_95",
        rf"95{_PERCENT} {_ROLLOFF}"
        rf"|{_ROLLOFF} ?(?:\(95{_PERCENT}\)|at 95{_PERCENT}(?: (?:of (?:the )?)?energy)?"
        rf"|95(?![\d.,]*\d| ?k?hz)(?:{_PERCENT})?)"
        rf"|95{_PERCENT} of (?:the|its|all) (?:\w+ )?energy (?:\w+ ){{0,2}}(?:below|under)"
        r"|frequency (?:below|under) which 95 ?% of (?:the|its) (?:\w+ )?energy \w+",
    ),
    (
        "band_correlation",
        r"correlation (?:between|of) (?:the )?(?:two bands|bands|band envelopes"
        rf"|formant[\w' ]*? (?:and|with) (?:the |that of the )?{_BAND}{_ENVELOPE}"
        rf"|{_BAND}[\w' ]*? (?:and|with) (?:the )?formant band{_ENVELOPE})"
        rf"|formant(?: band)?(?: to | and | ?[/–] ?| | vs\.? ){_BAND}{_ENVELOPE} correlation"
        rf"|(?:(?:cross|inter|between) ?)?band{_ENVELOPE} corr(?:elation)?|envelope correlation"
        r"|(?:bands|envelopes) (?:are )?correlated?"
        rf"|(?:{_BAND}|formant band){_ENVELOPE} (?:tracks|follows|and) [\w' ]*?"
        r"(?:correlation|correlated?s?)(?: coefficient)?",
    ),
    (
        "high_band_variance",
        rf"{_BAND}(?:'s)?(?: (?:level|energy|temporal|time))* (?:variance|variability)(?: over time)?"
        rf"|(?:temporal )?variance(?: over time)? (?:of|in) (?:the )?{_BAND}(?:'s)?(?: level)?"
        rf"|(?:{_BAND}|above 4 ?khz,? the band)(?: level)? has a variance",
    ),
    (
        "high_band_floor",
        rf"(?:{_BAND}|{_HIGH})(?:'s)?(?: noise)? floor"
        rf"|(?:noise )?floor(?: level)? (?:of|in|for) (?:the )?{_BAND}"
        r"|(?:noise )?floor above 4 ?khz|(?<=\w )floor(?= of -)",
    ),
    (
        "high_freq_ratio",
        rf"{_HIGH}(?: to total)?(?: (?:energy|magnitude|spectral|power|content))* {_SHARE}"
        rf"|high to total frequency(?: energy)? ratio|hfe?r"
        rf"|{_SHARE} of {_HIGH}(?: (?:energy|magnitude|content))?(?: to total(?: \w+)?)?"
        rf"|(?:{_SHARE} of (?:the )?)?(?:spectral )?(?:energy|magnitude)(?: \w+)? (?:in|at) (?:the )?{_HIGH}"
        r"(?! band)"
        r"|(?:spectral )?(?:energy|magnitude|spectrum)(?: \w+){0,3}? (?:above|over|beyond) "
        r"2(?: ?khz|,?000 ?hz)"
        r"|(?:frequencies|content|components|bins|band) (?:from|above|over|at(?: or above)?) "
        r"2(?: ?khz|,?000 ?hz)(?: up(?:wards?)?| and (?:above|up))?"
        rf"|{_HIGH} (?:energy|content)",
    ),
    (
        "f0_jump_rate",
        rf"(?:{_SHARE} of (?:\w+ )?)?(?:{_PITCH} )?jump (?:rate|ratio|frequency|fraction|share)"
        rf"(?: (?:for|of|in) (?:the )?{_PITCH})?"
        rf"|{_SHARE} of (?:\w+ )?{_PITCH} (?:jumps|discontinuities)"
        rf"|{_PITCH} discontinuity rate"
        r"|(?:consecutive|adjacent|successive|neighbou?ring) (?:voiced )?(?:frames?|pairs)[\w, ]*? "
        r"(?:more than|over|exceeding|above) 3 ?hz"
        rf"|{_PITCH} (?:jumps|steps|changes)[\w ]*? (?:more than|over|exceeding|above) 3 ?hz"
        r"(?: (?:in|on|for)(?= [^,;]*voiced))?",
    ),
    (
        "voiced_ratio",
        rf"voic(?:ed|ing)(?: (?:frames?|speech|time))? {_SHARE}"
        rf"|{_SHARE} of (?:voiced(?: \w+s| speech)?|voicing|(?:the )?frames (?:that are )?voiced)",
    ),
    (
        "silence_ratio",
        rf"(?:silen(?:ce|t)|pause)(?: (?:frames?|time))? {_SHARE}"
        rf"|{_SHARE} of (?:silent \w+|silence(?: frames)?|(?:the )?frames (?:that are )?silent)",
    ),
    ("zcr_mean", rf"(?:{_SHARE} of )?zero ?cross(?:ings?)?(?: rates?)?(?: \(zcr\))?|zcr"),
    ("flatness_mean", r"(?:spectral )?flatness(?: measure)?|wiener entropy|sfm"),
    ("bandwidth_mean", r"(?:spectral )?(?:band ?width|bw)|spectral (?:spread|width)"),
)

# Tracks of which both the mean and the spread are features: their names, and the two features.
TRACKS: tuple[tuple[str, str, str], ...] = (
    (
        rf"(?:85{_PERCENT} )?{_ROLLOFF}(?: \(85 ?%\)| at 85 ?%)?"
        rf"|85{_PERCENT} of (?:the|its) [\w ]*?(?:below|under)",
        "rolloff_mean",
        "rolloff_std",
    ),
    (
        r"(?:spectral )?centroid(?: frequency)?"
        r"|(?:spectral |spectrum's )?cent(?:re|er) of (?:gravity|mass)",
        "centroid_mean",
        "centroid_std",
    ),
    (rf"{_PITCH}(?: \((?:f0|pitch)\))?|pitched", "f0_mean", "f0_std"),
    (
        r"(?:(?:frame|signal) )?(?:rms|root mean square)(?: \(rms\))?"
        r"(?: (?:energy|level|amplitude|value))?"
        r"|(?:(?:frame|signal|short (?:time|term)) )?(?:energy|loudness|amplitude)(?: level)?",
        "rms_mean",
        "rms_cv",
    ),
)

# Things that a feature counts. They claim it only with a share, or with "more", "few" and the like.
COUNTED: tuple[tuple[str, str], ...] = (
    ("f0_jump_rate", rf"{_PITCH} (?:jumps?|discontinuities)"),
    ("voiced_ratio", r"voiced(?: frames| speech)?|voicing"),
    ("silence_ratio", r"silence|silent(?: frames)?"),
)

MFCC = (
    r"(?:mfccs?|mel(?: frequency| scale)? cepstral coefficients?(?: \(mfccs?\))?"
    r"|cepstral coefficients?)"
)
