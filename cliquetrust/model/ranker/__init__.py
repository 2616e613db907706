"""The order of a list: a sum of signals, with weights that each run learns from its own data.

    likes → catalogue → baskets ─┬→ neighbours ─┬→ features → fitting, scoring
    trust → contacts ────────────┴→ low_rank ───┘

Each step is a function of one partition. Scoring a user takes the catalogue and the factors, which are
bounded (see numbering), and one bounded list for each of the user's items and contacts.
"""
