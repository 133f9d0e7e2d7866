"""An HTML parser in three compiled passes over a page's UTF-8 bytes, with no Python object for a tag.

`tokenizer.py` finds the tags, `nesting.py` decides which element holds what, and `text.py` joins the text
into blocks. A parser that follows the whole HTML standard takes quadratic time or memory on deep or
misnested markup, so `nesting.py` leaves out the repairs that move or copy elements.
"""
