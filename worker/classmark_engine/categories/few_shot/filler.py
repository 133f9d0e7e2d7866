"""Texts that have no topic. A document that resembles one more than any category is given no label."""

import random
import string

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.categories.few_shot.predictor import unit_length
from classmark_engine.encoder.model import Encoder

_TEXTS = (
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore.",
    "This is a test. Sample text goes here.",
    "Hello, how are you? Thanks, that is fine. See you later.",
    # Error pages
    "404 Not Found. Sorry, the page that you asked for does not exist.",
    "500 Internal Server Error. The service is unavailable, so please try again later.",
    "Error 502",
    "HTTP error code 400: Bad Request",
    "504 Gateway Time-out. nginx",
    "429 Too Many Requests",
    "Sorry, something has gone wrong. An unexpected error occurred.",
    "The site is temporarily down for maintenance.",
    "Your search returned no results.",
    # Pages that stand in front of the content
    "Access denied. Please enable JavaScript and verify that you are human to continue.",
    "Checking your browser. Security check by Cloudflare.",
    "Your browser is not supported. Please update it to view this site.",
    "We use cookies on this site. Accept all cookies or manage your preferences.",
    "Sign in to continue. Enter your email and password, or create an account.",
    "Subscribe now to continue reading this article.",
    "Please wait while the page is loading or redirecting.",
    # Sites with no content
    "Home. About us. Contact. Terms of use. Privacy policy. All rights reserved.",
    "Buy this domain. The domain name is parked and may be for sale.",
    "This website is under construction and is coming soon.",
    "Index of /files. Parent Directory. Name, last modified, size.",
    "Untitled page",
    "Previous page. Page 1 of 10. Next page.",
)


def embed_filler(encoder: Encoder) -> Floats:
    """Return one embedding for random letters, and one for each of the texts."""
    draw = random.Random(0)
    letters = [
        " ".join("".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 10))) for _ in range(words))
        for words in (4, 20) * 8
    ]
    return np.vstack([unit_length(encoder.embed(letters).sum(axis=0)), encoder.embed(_TEXTS)])
