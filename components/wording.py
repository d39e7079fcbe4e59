"""Messages as the page should say them: without the command's options, or unexplained names."""

import re

_WHERE = "under Data and settings"
_FOR_THE_PAGE = (
    (
        r'--date-order day-first or --date-order month-first \("Date order" in the page\'s settings\)',
        '"Date order" below',
    ),
    (r'--year \("Year" on the page\)', f'"Year", {_WHERE}'),
    (r'--sample-rate \(("[^"]+") on the page\)', r"\1 below"),
    (r'Name it with --column \w+=NAME, or pick (it|"[^"]+") on the page', r"Pick \1 below"),
    (r" with --column \w+=NAME, or pick it on the page", " below"),
    (r", or name a renamed one with --column ROLE=NAME", ", or go on without the model"),
    (r" with --column ROLE=NAME, or drop it with --column ROLE=", " below"),
    (r" with --column \w+=NAME", " below"),
    (r"(Scored by motion and X-CLIP)\.", r"\1, a network that recognises actions."),
    (r" \(oddsift scan \w+\)", ""),
)


def for_page(message: object) -> str:
    words = str(message)
    for pattern, replacement in _FOR_THE_PAGE:
        words = re.sub(pattern, replacement, words)
    return words
