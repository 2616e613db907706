"""Bounds were chosen for memory, and the rest on validation splits of Ciao and Yelp (docs/quality.md)."""

CONTACTS = 256  # of one user: those with the fewest links, since a link to a hub says little
NEAR = 768  # the users two steps away through whom a third step is taken
OWN_ITEMS = 128  # a user's newest
RATERS = 48  # of each of those items
CANDIDATES = 150
RESERVED = 15  # of those, for the most trusted users
TASTE_SHARE = 0.3  # in the choice of candidates, against 1 for shared contacts
LEAST_VOUCHED = 0.1  # as for rings: hardly any of the community's trust reaches an account with less
HIDDEN_SHARE = 0.125
# Where more links than this are mutual, a link's reverse gives it away, so the two are hidden together.
NEARLY_ALL_MUTUAL = 0.9

# Each feature's reason code, and its weight before any is learned.
FEATURES = {
    "clique members": ("clique", 0.3),
    "clique links": ("clique", 0.0),
    "clique weight": ("clique", 0.0),
    "shared": ("shared_contacts", 0.5),
    "shared by rarity": ("shared_contacts", 0.5),
    "shared by root": ("shared_contacts", 0.0),
    "trusted by contacts": ("shared_contacts", 0.5),
    "trusts contacts": ("shared_contacts", 0.0),
    "overlap": ("shared_contacts", 0.0),
    "three steps": ("shared_contacts", 0.0),
    "three steps by degree": ("shared_contacts", 0.0),
    "trusts you": ("trusts_you", 2.0),
    "rare items": ("taste", 0.5),
    "shared items": ("taste", 0.0),
    "cosine": ("taste", 0.5),
    "trusters": ("reputation", 0.2),
    "trustees": ("reputation", 0.0),
    "reviews": ("reputation", 0.0),
    "reputation": ("reputation", 0.5),
    "busier": ("reputation", 0.0),
}
CONTEXTS = ("everyone", "links", "reviews")
# These features are sums, which count as asinh(scale · sum).
SCALES = {
    "clique weight": 10,
    "shared by rarity": 30,
    "shared by root": 10,
    "trusted by contacts": 5,
    "trusts contacts": 5,
    "three steps": 200,
    "three steps by degree": 2000,
    "rare items": 10,
    "cosine": 100,
}
