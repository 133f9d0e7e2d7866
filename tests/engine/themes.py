"""Generated texts on themes whose words do not overlap, padded with words that all share."""

import random

THEMES = {
    "football": "striker goal league referee penalty keeper stadium midfield tackle season coach trophy",
    "banking": "interest mortgage lender inflation deposit shares dividend credit savings bonds loan profit",
    "cooking": "garlic simmer oven butter recipe flour onion sauce pastry roast spice dough",
    "space": "orbit rocket launch satellite comet telescope planet lunar galaxy probe asteroid crew",
    "medicine": "vaccine patient surgeon clinic symptom dosage therapy virus nurse tumour fever trial",
}
FILLER = "the a of and it was said that they in on with from were this by at report"


def texts_on(theme, count, seed=0):
    generator = random.Random(f"{theme} {seed}")
    own, shared = THEMES[theme].split(), FILLER.split()
    texts = []
    for _ in range(count):
        words = generator.choices(own, k=12) + generator.choices(shared, k=18)
        generator.shuffle(words)
        texts.append(" ".join(words))
    return texts


def texts_on_each(themes, count, seed=0):
    return [text for theme in themes for text in texts_on(theme, count, seed)]


def unrelated(count, seed=0, length=40):
    """Texts of made-up words, with next to nothing in common."""
    generator = random.Random(seed)
    return [" ".join(f"w{generator.getrandbits(24):x}" for _ in range(length)) for _ in range(count)]
